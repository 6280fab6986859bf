"""Ending a run, and telling its parent exactly once."""

import time
from collections import Counter
from pathlib import Path

from claws_tui.config.names import LEAD, USER, Role, role_of
from claws_tui.state import events, locations, runs, transcript
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.protocol import Kind
from claws_tui.state.runs import Outcome, Run
from claws_tui.state.usage import agent_usage_file
from claws_tui.team import launching, mail
from claws_tui.text import count, duration, head_and_tail, listing, money, one_line, tokens

SILENT_REPLIES = ("ANNOUNCE_SKIP", "NO_REPLY", "no_reply")
MAX_RESULT_CHARACTERS = 30_000


def finish(
    team: TeamFolder,
    name: str,
    outcome: Outcome,
    result: str,
    *,
    tell: bool = True,
    wedged: bool = False,
    killed: bool = False,
) -> None:
    """Record how the run ended, unless that is recorded already, and report it."""
    file = runs.run_file(team, name)
    with file.lock():
        run = file.get()
        if run.live:
            if outcome is Outcome.SUCCESS and (earlier := _earlier_answers(team, run)):
                result = "\n\nAfter a follow-up:\n".join(each for each in (*earlier, result) if _says_something(each))
            file.update(
                outcome=outcome,
                result=head_and_tail(result, MAX_RESULT_CHARACTERS),
                ended_at=time.time(),
                endings=run.endings + 1,
                reported=run.reported + (not tell),
                wedged=wedged,
                killed=killed,
            )
            events.record(
                team, name, EventKind.SUBAGENT_FINISHED, f"({run.title}) ended: {'killed' if killed else outcome}"
            )
    report(team, name)


def _says_something(reply: str) -> bool:
    return reply.strip() not in ("", *SILENT_REPLIES)


def _earlier_answers(team: TeamFolder, run: Run) -> list[str]:
    """A follow-up that waited for the end of a turn starts the next at once, before that answer is reported."""
    answers, followed_up = list[str](), False
    for entry in transcript.own_entries_backwards(team, run.name):
        if entry.get("at", 0) < (run.started_at or 0):
            break
        followed_up |= entry.get("type") == "user" and not {USER, run.parent}.isdisjoint(entry.get("senders", ()))
        if entry.get("type") == "assistant":
            if followed_up and entry.get("stop_reason") == "end_turn":
                answers.insert(0, transcript.text_of(entry.get("content")))
            followed_up = False
    return list(filter(_says_something, answers))


def report(team: TeamFolder, name: str) -> None:
    """The recipient is fixed before the send and the message's id is derived, so a repeat after a crash is harmless."""
    file = runs.run_file(team, name)
    with file.lock():
        run = file.get()
        if run.reported >= run.endings:
            return
        to = run.report_to or _recipient(team, run.parent)
        file.update(report_to=to)
        if not (run.outcome is Outcome.SUCCESS and run.result.strip() in SILENT_REPLIES):
            once = f"report:{run.id}:{run.endings}"
            mail.signal(
                team, name, to, Kind.REPORT, once=once, run_id=run.id, status=run.outcome, text=_text(team, run)
            )
        file.update(reported=run.endings, report_to=None)
    # A parent that is waiting looks again, and so is released even by a run that had nothing to say.
    if to != USER:
        launching.rouse(team, to)


def _recipient(team: TeamFolder, name: str) -> str:
    """`name` if it will read its mail, else the next one up."""
    while name != USER:
        run = runs.run_file(team, name).get() if role_of(name) is Role.SUBAGENT else None
        if launching.is_wanted(team, name) and (run is None or run.live):
            break
        name = run.parent if run else USER if name == LEAD else LEAD
    return name


def archived_transcript(team: TeamFolder, run: Run) -> Path:
    return locations.archived_transcript(team, run.name, run.ended_at or time.time())


def figures(team: TeamFolder, run: Run) -> str:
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
    """How far a run got, from its tool calls. Its earlier words are not replayed as if they were an answer."""
    calls = [
        block
        for entry in transcript.own_entries_backwards(team, name)
        if entry.get("type") == "assistant"
        for block in reversed(entry.get("content", ()))
        if block.get("type") == "tool_use"
    ]
    if not calls:
        return "It had made no tool calls."
    kinds = listing(f"{tool} ×{times}" for tool, times in Counter(call["name"] for call in calls).most_common())
    last = one_line(" ".join(map(str, calls[0]["input"].values())), 120)
    return f"It had made {count(len(calls), 'tool call')} ({kinds}); the last was {calls[0]['name']} {last}"
