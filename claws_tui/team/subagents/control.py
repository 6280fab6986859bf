"""Lists, messages, kills and archives sub-agents. An agent reaches only its own; the user reaches all."""

from claws_tui.config.names import USER, shown_name
from claws_tui.errors import ClawsError
from claws_tui.state import agents, locations, subagent_runs, transcript
from claws_tui.state.agents import Target
from claws_tui.state.atomic_io import Json
from claws_tui.state.control_messages import Kind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.subagent_runs import Run, RunOutcome
from claws_tui.state.usage import agent_usage_file
from claws_tui.team.core import classification, mail, supervision
from claws_tui.team.execution import terminate
from claws_tui.team.subagents import reports
from claws_tui.text import listing, one_line

_PARENT_STOPPED = "It was killed when its parent stopped."


def visible_runs(team: TeamFolder, actor: str) -> list[Run]:
    """Returns the runs that `actor` can reach. Their positions, from 1, are the list numbers in a target."""
    return subagent_runs.listed_runs(team) if actor == USER else subagent_runs.children_of(team, actor)


def find_runs(team: TeamFolder, actor: str, target: str) -> list[Run]:
    """Returns the runs that `target` means: a list number, run id, key, task name, prefix of one, `last` or `all`."""
    mine = visible_runs(team, actor)
    target = target.strip().removeprefix("#")
    if not mine:
        raise ClawsError("There are no sub-agents.")
    if target in ("all", "last"):
        return mine if target == "all" else mine[-1:]
    if target.isdecimal() and len(target) < 4 and 1 <= int(target) <= len(mine):
        return [mine[int(target) - 1]]
    handles = [(run, list(filter(None, (run.id, run.name, run.key, run.task_name, run.label)))) for run in mine]
    exact = [run for run, names in handles if target in names]
    found = [run for run in exact if run.live] or exact[-1:]
    found = found or [run for run, names in handles if target and any(name.startswith(target) for name in names)]
    if len(found) == 1:
        return found
    problem = "matches more than one sub-agent" if found else "matches no sub-agent"
    raise ClawsError(f"'{one_line(target, 70)}' {problem}: {listing(f'{r.title} ({r.id})' for r in found or mine)}.")


def find_run(team: TeamFolder, actor: str, target: str) -> Run:
    found = find_runs(team, actor, target)
    if len(found) > 1:
        raise ClawsError(f"Name one sub-agent: {listing(run.title for run in found)}.")
    return found[0]


def status_of(team: TeamFolder, run: Run) -> str:
    """Returns queued, running, waiting, lost, killed, or the outcome. A run with no process never shows as running."""
    if run.outcome:
        return "killed" if run.killed else run.outcome.value
    if agents.is_alive(team, run.name):
        return "running"
    if agents.desired_state_file(team, run.name).get().wanted is Target.ASLEEP:
        return "waiting"
    return "queued" if supervision.is_supervised(team) else "lost"


def describe(team: TeamFolder, run: Run, reader: str = USER) -> Json:
    profile = agents.profile_file(team, run.name).get()
    shown = ("key", "parent", "task_name", "label", "task", "depth", "timeout_seconds", "warning")
    times = {"created_at": run.created_at, "started_at": run.started_at, "ended_at": run.ended_at}
    return {
        "run_id": run.id,
        "status": status_of(team, run),
        **{name: getattr(run, name) for name in shown},
        "result": classification.redact_from(team, run.name, reader, run.result),
        "mode": "session" if run.session else "run",
        "agent": profile.definition,
        "model": profile.model,
        **{name: at and int(at) for name, at in times.items()},
        **agent_usage_file(team, run.name).get().to_json(),
        "transcript": str(transcript.path_of(team, run.name)),
    }


def list_lines(team: TeamFolder, actor: str) -> list[str]:
    lines = []
    for number, run in enumerate(visible_runs(team, actor), 1):
        parent = "" if run.parent == actor else f", under {run.parent}"
        lines.append(f"{number}. {run.title} [{status_of(team, run)}] run {run.id}{parent}: {one_line(run.task, 80)}")
    return lines


def send(team: TeamFolder, actor: str, target: str, text: str, *, steer: bool = False) -> str:
    """Sends a message for after the sub-agent's turn, or with `steer` at once.

    It restarts a session that has answered.
    """
    mail.check_text(text)
    told = []
    for found in find_runs(team, actor, target):
        file = subagent_runs.run_file(team, found.name)
        with file.lock():
            run = file.get()
            if run.takes_messages:
                reports.report(team, run.name)
                file.update(outcome=None, ended_at=None, started_at=run.started_at if run.live else None)
                mail.send_control(team, actor, run.name, Kind.STEER if steer else Kind.FOLLOW_UP, text=text)
                if not run.live:
                    supervision.start(team, run.name)
                told.append(run.title)
    if not told:
        raise ClawsError(
            "That sub-agent has ended for good. Spawn another; one in mode 'session' stays until it is killed."
        )
    supervision.ensure_supervisor(team)
    return f"{'Steered' if steer else 'Sent to'} {listing(told)}."


def kill(team: TeamFolder, actor: str, target: str) -> str:
    chosen = [run for run in find_runs(team, actor, target) if run.live or (run.session and not run.killed)]
    for run in chosen:
        end(
            team, run, RunOutcome.ERROR, f"It was killed by {shown_name(actor)}.", killed=True, tell=actor != run.parent
        )
    return f"Killed {listing(run.title for run in chosen)}." if chosen else "Nothing to kill: it has ended already."


def kill_children(team: TeamFolder, parent: str) -> None:
    for run in subagent_runs.children_of(team, parent):
        if run.live:
            end(team, run, RunOutcome.ERROR, _PARENT_STOPPED, killed=True, tell=False)


def kill_all(team: TeamFolder, actor: str) -> None:
    for run in subagent_runs.listed_runs(team):
        if subagent_runs.run_file(team, run.name).get().live:
            end(team, run, RunOutcome.ERROR, f"It was killed by {shown_name(actor)}.", killed=True, tell=False)


def end(team: TeamFolder, run: Run, outcome: RunOutcome, why: str, *, killed: bool = False, tell: bool = True) -> None:
    """Ends a run from outside, with its commands and its descendants."""
    terminate.terminate(team, [run.name])
    for child in subagent_runs.children_of(team, run.name):
        # A session that is at rest goes too: its parent will not be back.
        if child.takes_messages:
            end(team, child, RunOutcome.ERROR, _PARENT_STOPPED, killed=True, tell=False)
    reports.finish(team, run.name, outcome, f"{why} {reports.progress(team, run.name)}", tell=tell, killed=killed)
    if killed and run.session:
        subagent_runs.run_file(team, run.name).update(killed=True)


def is_due_for_archive(run: Run, minutes: float, now: float) -> bool:
    if run.live or run.reported < run.endings or run.wedged:
        return False
    if run.session and not run.killed:
        return minutes > 0 and now - (run.ended_at or 0) >= max(minutes, 24 * 60) * 60
    return run.delete_when_done or (minutes > 0 and now - (run.ended_at or 0) >= minutes * 60)


def archive(team: TeamFolder, run: Run) -> None:
    """Takes a run off the list. Its transcript is renamed, never removed."""
    path = locations.live_transcript(team, run.name)
    if path.exists():
        path.rename(reports.archived_transcript(team, run))
    subagent_runs.run_file(team, run.name).update(archived=True)
    subagent_runs.list_run(team, run, False)
