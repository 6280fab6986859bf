"""Ends agents' processes and their commands, without asking."""

import signal
from collections.abc import Sequence
from dataclasses import replace

from claws_tui.polling import wait_until
from claws_tui.shell import processes
from claws_tui.state import agents, doorbell, locations, task_index
from claws_tui.state.agents import AgentState, Target
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import put_member, roster_file
from claws_tui.team.execution import commands

TIDY_UP_SECONDS = 2


def is_gone(team: TeamFolder, name: str) -> bool:
    """Returns whether the agent has released its lock and its process has exited."""
    return not agents.is_alive(team, name) and not processes.recorded_pid(locations.process_record(team, name))


def terminate(
    team: TeamFolder, names: Sequence[str], wanted: Target = Target.STOPPED, reason: str | None = None
) -> None:
    """Sends these agents SIGTERM, gives them a moment to record where they were, and then kills them."""
    for name in names:
        agents.desired_state_file(team, name).update(wanted=wanted, reason=reason, launched=False)
    for number in (signal.SIGTERM, signal.SIGKILL):
        for name in names:
            processes.signal_recorded(locations.process_record(team, name), number)
        wait_until(lambda: all(is_gone(team, name) for name in names), TIDY_UP_SECONDS)
    for name in names:
        clean_up_after(team, name, AgentState.FAILED if wanted is Target.FAILED else AgentState.STOPPED)
    doorbell.ring(doorbell.supervisor_bell(team))


def clean_up_after(team: TeamFolder, name: str, state: AgentState = AgentState.STOPPED) -> None:
    """Ends the commands of an agent that has gone, and records it as not running."""
    commands.end_all(team, name)
    agents.write_status(team, name, state, task_index.read(team).held_by(name))
    set_active(team, name, False)


def set_active(team: TeamFolder, name: str, active: bool) -> None:
    with roster_file(team).lock():
        member = roster_file(team).get().member(name)
        if member and member.is_active != active:
            put_member(team, replace(member, is_active=active))
