"""Restarts an agent that is found dead, or gives up on it."""

from claws_tui.config.names import LEAD, RUNTIME, USER, Role, role_of
from claws_tui.state import agents, events
from claws_tui.state.agents import AgentState, Target
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.inbox import NoticeKind
from claws_tui.state.roster import PauseCause
from claws_tui.state.subagent_runs import RunOutcome
from claws_tui.team.core import mail, supervision
from claws_tui.team.execution import commands, terminate
from claws_tui.team.lifecycle import pausing
from claws_tui.team.subagents import reports
from claws_tui.team.tasks import task_queue
from claws_tui.text import format_task_ids

MAX_CRASHES = 3
QUICK_SECONDS = 60


def after_crash(team: TeamFolder, name: str, now: float, how: str) -> None:
    """Ends a dead agent's commands and has it started again, unless it keeps dying."""
    commands.end_all(team, name)
    file = agents.desired_state_file(team, name)
    crashes = (*(at for at in file.get().crashes if now - at < QUICK_SECONDS), now)
    events.record(team, name, EventKind.AGENT_CRASHED, how, crashes=len(crashes))
    if len(crashes) >= MAX_CRASHES:
        give_up(team, name, f"it died {MAX_CRASHES} times within {QUICK_SECONDS} s; the last time it {how}")
    else:
        supervision.mark_spawning(team, name, f"restarting: it {how}")
        file.update(crashes=crashes, launched=False)


def give_up(team: TeamFolder, name: str, reason: str) -> None:
    """Marks the agent as failed, frees its tasks, and tells those concerned.

    Each step is safe to repeat, and the wish changes last, so after a crash part-way it all runs again.
    """
    once = NoticeKind.AGENT_FAILED.key(name, agents.desired_state_file(team, name).get().asked_at)
    if role_of(name) is Role.SUBAGENT:
        reports.finish(team, name, RunOutcome.UNKNOWN, f"It was given up on: {reason}.", wedged=True)
    elif name == LEAD:
        pausing.pause(team, RUNTIME, "the lead failed", PauseCause.LEAD_FAILED)
        mail.notify(team, USER, f"The lead failed, so the team is paused: {reason}. `claws resume` tries again.", once)
    else:
        place = team.branch(name) if agents.profile_file(team, name).get().worktree else None
        where = f"on the branch {place} and in {team.worktree(name)}" if place else "in the shared tree"
        freed = task_queue.release_all(team, name, f"{name} failed while on this task. Its partial work is {where}.")
        released = f" Released: {format_task_ids(freed)}. Its partial work is {where}." if freed else ""
        if freed:
            mail.notify(
                team, name, f"You crashed repeatedly, and {format_task_ids(freed)} went back to the queue.", once
            )
        mail.notify(team, LEAD, f"{name} has failed: {reason}.{released} Go on without it.", once)
        mail.notify(team, USER, f"{name} has failed: {reason}.{released} `claws resume` tries again.", once)
    terminate.clean_up_after(team, name, AgentState.FAILED)
    agents.desired_state_file(team, name).update(wanted=Target.FAILED, reason=reason)
    events.record(team, name, EventKind.AGENT_FAILED, f"failed: {reason}")
