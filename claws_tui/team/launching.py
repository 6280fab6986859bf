"""Asking for an agent to run, and seeing that a supervisor is there to start it."""

import os
import signal
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError
from claws_tui.shell import processes
from claws_tui.shell.environment import AGENT_VARIABLE, ORIGIN_VARIABLE
from claws_tui.state import agents, doorbell, files, locations
from claws_tui.state.agents import Activity, AgentState, Wanted, Wish
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import TeamState, agent_names, info_file, roster_file
from claws_tui.state.runs import listed_runs
from claws_tui.team.waiting import wait_until
from claws_tui.text import plain

START_SECONDS = 120


def supervisor_changing(team: TeamFolder) -> AbstractContextManager[None]:
    """Held while a supervisor is started or decides to leave, so that a wish cannot fall between the two."""
    return files.locked(locations.supervisor_start_lock(team))


def has_supervisor(team: TeamFolder) -> bool:
    return files.is_held(locations.supervisor_lock(team))


def is_supervised(team: TeamFolder) -> bool:
    """Whether a wish that was read just now will be acted on: a supervisor is there, or one is being started."""
    return files.is_held(locations.supervisor_start_lock(team)) or has_supervisor(team)


def python_command(module: str, *arguments: str) -> list[str]:
    # -P keeps the working folder off the import path, where a project's own json.py would shadow Python's.
    return [sys.executable, "-P", "-m", module, *arguments]


def ensure_supervisor(team: TeamFolder) -> None:
    with supervisor_changing(team):
        if not has_supervisor(team):
            _start_supervisor(team)
    doorbell.ring(doorbell.supervisor_bell(team))


def dismiss_supervisor(team: TeamFolder) -> None:
    """It holds nothing that the files do not, so killing it harms no agent."""
    processes.signal_recorded(locations.supervisor_record(team), signal.SIGKILL)
    wait_until(lambda: not has_supervisor(team), 5)


def see_supervisor_out(team: TeamFolder) -> None:
    """With nobody left the supervisor leaves by itself. Wait for that, unless this is the supervisor."""
    doorbell.ring(doorbell.supervisor_bell(team))
    wait_until(lambda: processes.recorded_pid(locations.supervisor_record(team)) in (None, os.getpid()), 5)


def _start_supervisor(team: TeamFolder) -> None:
    import subprocess

    log = locations.supervisor_log(team)
    with os.fdopen(files.open_private(log, os.O_WRONLY | os.O_APPEND), "ab") as output:
        # It takes its lock, detaches from this process, and only then lets this call return.
        started = subprocess.run(
            python_command("claws_tui.runtime", str(team.workspace), str(team.path), team.key or ""),
            cwd=team.workspace,
            env={name: value for name, value in os.environ.items() if name not in (AGENT_VARIABLE, ORIGIN_VARIABLE)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    if started.returncode:
        raise ClawsError(f"The supervisor could not start: {tail_of(log, 1)}")


def tail_of(log: Path, lines: int = 8) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
            return "\n".join(plain(file.read().decode("utf-8", "replace")).strip().splitlines()[-lines:])
    except OSError:
        return ""


def start(team: TeamFolder, name: str) -> None:
    """Ask for the agent. At no moment does it look as if its process had gone."""
    team.prepare()
    with supervisor_changing(team):
        want_running(team, name)
        ensure_supervisor(team)


def want_running(team: TeamFolder, name: str) -> None:
    """Only record the wish."""
    team.prepare()
    with agents.wish_file(team, name).lock():
        if not agents.is_alive(team, name):
            mark_spawning(team, name)
        agents.wish_file(team, name).write(Wish(Wanted.RUNNING, asked_at=time.time()))
    with info_file(team).lock():
        state = info_file(team).get().state
        info_file(team).update(state=TeamState.RUNNING if state is TeamState.STOPPED else state)


def mark_spawning(team: TeamFolder, name: str, reason: str | None = None) -> None:
    agents.activity_file(team, name).write(Activity(AgentState.SPAWNING, reason=reason, since=time.time()))
    agents.write_status(team, name, AgentState.SPAWNING)


def is_up(team: TeamFolder, name: str) -> bool:
    return agents.is_alive(team, name) and agents.activity_file(team, name).get().state is not AgentState.SPAWNING


def wait_until_up(team: TeamFolder, name: str) -> None:
    wish = agents.wish_file(team, name)

    def decided() -> bool:
        if not has_supervisor(team) and wish.get().wanted is Wanted.RUNNING:
            ensure_supervisor(team)
        return is_up(team, name) or wish.get().wanted is not Wanted.RUNNING

    if not wait_until(decided, START_SECONDS) or wish.get().wanted is Wanted.FAILED:
        tail = tail_of(team.log(name)) or tail_of(locations.supervisor_log(team))
        raise ClawsError(f"{name} did not start. The end of its log:\n{tail}")


def is_wanted(team: TeamFolder, name: str) -> bool:
    """Whether mail to `name` will be read without anyone having to start it."""
    return agents.wish_file(team, name).get().wanted in (Wanted.RUNNING, Wanted.ASLEEP)


def _is_foreign_lead(team: TeamFolder) -> bool:
    return agents.is_foreign(team, LEAD) or (roster_file(team).path.exists() and not info_file(team).path.exists())


def rouse(team: TeamFolder, name: str, sender: str | None = None) -> None:
    """There is news for `name`: wake it, or start it again if it was only asleep. The user's mail starts the lead."""
    doorbell.ring(doorbell.agent_bell(team, name))
    wanted = agents.wish_file(team, name).get().wanted
    starts_lead = (name, sender) == (LEAD, USER) and not _is_foreign_lead(team)
    if wanted is Wanted.ASLEEP or (starts_lead and wanted is not Wanted.RUNNING):
        start(team, name)
    elif starts_lead and not agents.is_alive(team, name):
        ensure_supervisor(team)


def everyone(team: TeamFolder) -> list[str]:
    """The lead, the members and the sub-agents that are not archived."""
    return [*agent_names(team), *(run.name for run in listed_runs(team))]


def ring_everyone(team: TeamFolder) -> None:
    for name in everyone(team):
        doorbell.ring(doorbell.agent_bell(team, name))
    doorbell.ring(doorbell.supervisor_bell(team))
