"""Ending a run, and telling its parent exactly once."""

import time
from collections import Counter
from pathlib import Path

from claws_tui.config.names import LEAD, USER, Role, role_of
from claws_tui.state import events, locations, subagent_runs, transcript
from claws_tui.state.control_messages import Kind
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.subagent_runs import Run, RunOutcome
from claws_tui.state.usage import agent_usage_file
from claws_tui.team.core import mail, supervision
from claws_tui.text import count, duration, head_and_tail, listing, money, one_line, tokens

SILENT_REPLIES = ("ANNOUNCE_SKIP", "NO_REPLY", "no_reply")
MAX_RESULT_CHARACTERS = 30_000


def finish(
    team: TeamFolder,
    name: str,
    outcome: RunOutcome,
    result: str,
    *,
    tell: bool = True,
    wedged: bool = False,
    killed: bool = False,
) -> None:
    """Records how the run ended, unless that is recorded already, and reports it."""
    file = subagent_runs.run_file(team, name)
    with file.lock():
        run = file.get()
        if run.live:
            if outcome is RunOutcome.SUCCESS and (earlier := _earlier_answers(team, run)):
                result = "\n\nAfter a follow-up:\n".join(each for each in (*earlier, result) if _says_something(each))
            file.update(
                outcome=outcome,
                result=head_and_tail(result, MAX_RESULT_CHARACTERS),
                ended_at=time.time(),
                endings=run.endings + 1,
                reported=run.reported if tell else run.reported + 1,
                wedged=wedged,
                killed=killed,
            )
            ending = "killed" if killed else outcome
            events.record(team, name, EventKind.SUBAGENT_FINISHED, f"({run.title}) ended: {ending}", outcome=ending)
    report(team, name)


def _says_something(reply: str) -> bool:
    return reply.strip() not in ("", *SILENT_REPLIES)


def _earlier_answers(team: TeamFolder, run: Run) -> list[str]:
    """Returns the answers that a follow-up kept from being reported, oldest first.

    A follow-up that waited for the end of a turn starts the next at once, before that turn's answer is reported.
    """
    # Imported here to keep msgspec out of the start of `claws run`.
    from claws_tui.state.transcript_entries import AssistantEntry, UserEntry, own_entries_backwards

    answers: list[str] = []
    followed_up = False
    for entry in own_entries_backwards(team, run.name):
        if entry.at < (run.started_at or 0):
            break
        if isinstance(entry, UserEntry) and not {USER, run.parent}.isdisjoint(entry.senders):
            followed_up = True
        elif isinstance(entry, AssistantEntry):
            if followed_up and entry.stop_reason == "end_turn":
                answers.insert(0, transcript.text_of(entry.content))
            followed_up = False
    return list(filter(_says_something, answers))


def report(team: TeamFolder, name: str) -> None:
    """Sends the run's report if it is due.

    The recipient is fixed before the send and the message's id is derived, so a repeat after a crash is harmless.
    """
    file = subagent_runs.run_file(team, name)
    with file.lock():
        run = file.get()
        if run.reported >= run.endings:
            return
        to = run.report_to or _recipient(team, run.parent)
        file.update(report_to=to)
        if not (run.outcome is RunOutcome.SUCCESS and run.result.strip() in SILENT_REPLIES):
            once = f"report:{run.id}:{run.endings}"
            mail.send_control(
                team, name, to, Kind.REPORT, once=once, run_id=run.id, status=run.outcome, text=_text(team, run)
            )
        file.update(reported=run.endings, report_to=None)
    # A parent that is waiting looks again, and so is released even by a run that had nothing to say.
    if to != USER:
        supervision.wake_or_start(team, to)


def _recipient(team: TeamFolder, name: str) -> str:
    """Returns `name` if that agent will read its messages, else its nearest ancestor that will."""
    while name != USER:
        run = subagent_runs.run_file(team, name).get() if role_of(name) is Role.SUBAGENT else None
        if supervision.is_wanted(team, name) and (run is None or run.live):
            break
        if run:
            name = run.parent
        elif name == LEAD:
            name = USER
        else:
            name = LEAD
    return name


def archived_transcript(team: TeamFolder, run: Run) -> Path:
    return locations.archived_transcript(team, run.name, run.ended_at or time.time())


def figures(team: TeamFolder, run: Run) -> str:
    """Returns a line with the run's time, tokens, cost, key and transcript."""
    goes_at_once = run.delete_when_done and not (run.takes_messages or run.wedged)
    path = archived_transcript(team, run) if goes_at_once else transcript.path_of(team, run.name)
    used = agent_usage_file(team, run.name).get()
    seconds = (run.ended_at or time.time()) - run.started_at if run.started_at else 0
    return (
        f"run time {duration(seconds)} · {tokens(used.total_tokens)} tokens · cost {money(used.cost_usd)} · "
        f"key {run.key} · transcript {path}"
    )


def _text(team: TeamFolder, run: Run) -> str:
    what = "has answered, and stays for follow-ups" if run.takes_messages else "has ended"
    lines = [f"The sub-agent {run.title} (run {run.id}) {what}. Status: {run.outcome}", run.warning]
    return "\n".join([*filter(None, lines), "Result:", run.result or "(no output)", figures(team, run)])


def progress(team: TeamFolder, name: str) -> str:
    """Returns how far a run got, from its tool calls. Its earlier words would be mistaken for an answer."""
    # Imported here to keep msgspec out of the start of `claws run`.
    from claws_tui.state.transcript_entries import AssistantEntry, own_entries_backwards

    calls = [
        block
        for entry in own_entries_backwards(team, name)
        if isinstance(entry, AssistantEntry)
        for block in reversed(entry.content)
        if block.get("type") == "tool_use"
    ]
    if not calls:
        return "It had made no tool calls."
    kinds = listing(f"{tool} ×{times}" for tool, times in Counter(call["name"] for call in calls).most_common())
    last = one_line(" ".join(map(str, calls[0]["input"].values())), 120)
    return f"It had made {count(len(calls), 'tool call')} ({kinds}); the last was {calls[0]['name']} {last}"
