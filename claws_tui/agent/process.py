"""One agent as a process: its lock, its signals, and leaving nothing behind."""

import asyncio
import contextlib
import os
import signal
import time

import filelock

from claws_tui.agent.life import Life
from claws_tui.agent.log import Log
from claws_tui.agent.session import Session
from claws_tui.agent.switch import Switch
from claws_tui.config import settings
from claws_tui.config.names import Role, role_of
from claws_tui.errors import ClawsError, explain
from claws_tui.shell import environment, processes
from claws_tui.state import agents, doorbell, locations, runs
from claws_tui.state.agents import Wanted
from claws_tui.state.doorbell import Doorbell
from claws_tui.state.folder import TeamFolder
from claws_tui.team import commands, ending, launching
from claws_tui.team.settings import settings_for
from claws_tui.team.subagents import control

COULD_NOT_START = 3
# Whoever looks to see if the agent is alive holds its lock for an instant.
LOCK_PATIENCE_SECONDS = 0.5


def run_agent(team: TeamFolder, name: str, *, by_hand: bool = False) -> int:
    """Returns the exit status. `by_hand` is for one run in the foreground, which a signal stops for good."""
    team.agent(name).mkdir(0o700, exist_ok=True)
    lock = filelock.FileLock(agents.life_lock(team, name), mode=0o600)
    try:
        lock.acquire(LOCK_PATIENCE_SECONDS, poll_interval=0.002)
    except filelock.Timeout:
        raise ClawsError(f"{name} is already running. A second copy cannot start.") from None
    processes.record(locations.process_record(team, name), os.getpid())
    log = Log(team.log(name), echo=by_hand)
    try:
        return asyncio.run(_live(team, name, log, by_hand)) if _check_in(team, name, by_hand) else 0
    finally:
        log.end_line()
        with contextlib.suppress(OSError, ClawsError):
            _check_out(team, name)


def _check_in(team: TeamFolder, name: str, by_hand: bool) -> bool:
    """False if the agent is no longer wanted."""
    if by_hand:
        launching.want_running(team, name)
    wish = agents.wish_file(team, name)
    if role_of(name) is Role.SUBAGENT:
        with (file := runs.run_file(team, name)).lock():
            file.update(started_at=file.get().started_at or time.time())
            if not file.get().live:
                wish.update(wanted=Wanted.STOPPED)
    with wish.lock():
        if wish.get().wanted is not Wanted.RUNNING:
            return False
        wish.update(launched=True)
    commands.end_all(team, name)
    ending.set_active(team, name, True)
    os.environ.update(environment.agent_variables(team, name))
    if by_hand:
        launching.ensure_supervisor(team)
    return True


def _check_out(team: TeamFolder, name: str) -> None:
    wish = agents.wish_file(team, name).get()
    commands.end_all(team, name)
    if wish.wanted is Wanted.STOPPED and role_of(name) is not Role.SUBAGENT:
        control.kill_children(team, name)
    if wish.wanted is not Wanted.RUNNING:
        ending.clean_up_after(team, name)


async def _live(team: TeamFolder, name: str, log: Log, by_hand: bool) -> int:
    with contextlib.closing(Doorbell(doorbell.agent_bell(team, name))) as bell:
        try:
            settings_for(team)
            settings.ride_out_mistakes()
            session = Session(team, name, log)
            life = Life(session, Switch(session), bell)
        except ClawsError as error:
            log.problem(explain(error))
            if by_hand:
                agents.wish_file(team, name).update(wanted=Wanted.STOPPED)
            return COULD_NOT_START

        def on_signal() -> None:
            if by_hand:
                agents.wish_file(team, name).update(wanted=Wanted.STOPPED)
            life.leave()

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, on_signal)
        await life.run()
    return 0
