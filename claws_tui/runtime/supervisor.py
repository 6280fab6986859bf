"""The supervisor: the files say who should be running, and it makes that so.

It has one thread, so that it can fork, and holds nothing that its successor could not read from the files.
"""

import contextlib
import os
import selectors
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator

from claws_tui.config import settings
from claws_tui.config.names import Role, role_of
from claws_tui.config.settings import SubagentSettings
from claws_tui.errors import ClawsError
from claws_tui.runtime.launchers import choose_launcher
from claws_tui.runtime.timers import Timers
from claws_tui.shell import processes
from claws_tui.state import agents, doorbell, locations
from claws_tui.state.agents import AgentState, Wanted
from claws_tui.state.doorbell import Doorbell
from claws_tui.state.folder import TeamFolder
from claws_tui.team import launching, recovery
from claws_tui.team.settings import settings_for

# How soon to look again when something could not be done, or a process cannot be watched.
GLANCE_SECONDS = 0.25


class Supervisor:
    def __init__(self, team: TeamFolder) -> None:
        self._team = team
        self._launcher = choose_launcher()
        self._timers = Timers(team)
        self._bell = Doorbell(doorbell.supervisor_bell(team))
        self._selector = selectors.PollSelector()
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._children: dict[str, int] = {}
        self._exits: dict[str, int] = {}
        self._watched: set[int] = set()
        self._look_soon = False

    def run(self, release: Callable[[], None]) -> None:
        settings.ride_out_mistakes()
        while locations.supervisor_lock(self._team).exists():
            self._look_soon, patience = False, float(agents.HEARTBEAT_SECONDS)
            anyone = self._reconcile()
            with self._surviving():
                patience = self._timers.tick()
            if anyone:
                self._launcher.prepare()
            elif not self._look_soon and self._retire(release):
                return
            for key, _ in self._selector.select(GLANCE_SECONDS if self._look_soon or not anyone else patience):
                if key.data is None:
                    self._bell.drain()
                else:
                    self._watched.discard(key.data)
                    os.close(self._selector.unregister(key.fd).fd)

    def _retire(self, release: Callable[[], None]) -> bool:
        with self._surviving(), launching.supervisor_changing(self._team):
            names = launching.everyone(self._team)
            if not any(agents.wish_file(self._team, name).get().wanted is Wanted.RUNNING for name in names):
                self._bell.close()
                release()
                return True
        return False

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        """Trouble with one agent, or a full disk, must not cost the others their supervisor."""
        try:
            yield
        except (ClawsError, OSError):
            self._look_soon = True
        except Exception:
            with contextlib.suppress(OSError):
                traceback.print_exc()

    def _reconcile(self) -> bool:
        """Returns whether anyone is running, or should be."""
        team, running, due = self._team, [], []
        self._reap()
        with self._surviving():
            for name in launching.everyone(team):
                with self._surviving():
                    if self._has_process(name):
                        running.append(name)
                    elif self._should_start(name):
                        due.append(name)
        slots = self._slots() - sum(role_of(name) is Role.SUBAGENT for name in running)
        for name in sorted(due, key=lambda name: agents.wish_file(team, name).get().asked_at):
            slots -= role_of(name) is Role.SUBAGENT
            if slots >= 0 or role_of(name) is not Role.SUBAGENT:
                with self._surviving():
                    self._start(name)
        return bool(running or due or self._children)

    def _slots(self) -> int:
        try:
            return settings_for(self._team).subagents.max_concurrent
        except ClawsError:
            return SubagentSettings.max_concurrent

    def _reap(self) -> None:
        for name, pid in list(self._children.items()):
            with contextlib.suppress(ChildProcessError):
                ended, status = os.waitpid(pid, os.WNOHANG)
                if not ended:
                    continue
                self._exits[name] = os.waitstatus_to_exitcode(status)
            del self._children[name]

    def _has_process(self, name: str) -> bool:
        team = self._team
        if name in self._children:
            self._watch(self._children[name])
            return True
        alive = agents.is_alive(team, name)
        # One that the last supervisor launched may not have taken its lock yet.
        record = locations.process_record(team, name) if alive else locations.launch_record(team, name)
        if pid := processes.recorded_pid(record):
            self._watch(pid)
        self._look_soon |= alive and not pid
        return alive or bool(pid)

    def _watch(self, pid: int) -> None:
        if pid in self._watched:
            return
        try:
            if sys.platform != "linux":
                raise OSError
            self._selector.register(os.pidfd_open(pid), selectors.EVENT_READ, pid)
            self._watched.add(pid)
        except (OSError, AttributeError):
            self._look_soon = True

    def _should_start(self, name: str) -> bool:
        team, wish = self._team, agents.wish_file(self._team, name)
        code = self._exits.pop(name, None)
        if wish.get().wanted is not Wanted.RUNNING:
            return False
        if wish.get().launched:
            if code and code > 0 and agents.activity_file(team, name).get().state is AgentState.SPAWNING:
                recovery.give_up(team, name, f"it could not start ({launching.tail_of(team.log(name), 1)})")
            else:
                recovery.after_crash(team, name, time.time(), _how_it_died(code))
        return wish.get().wanted is Wanted.RUNNING

    def _start(self, name: str) -> None:
        team, wish = self._team, agents.wish_file(self._team, name)
        self._launcher.prepare()
        with wish.lock():
            if wish.get().wanted is not Wanted.RUNNING or agents.is_alive(team, name):
                return
            if agents.activity_file(team, name).get().state is not AgentState.SPAWNING:
                launching.mark_spawning(team, name)
            wish.update(launched=True)
        self._children[name] = pid = self._launcher.launch(team, name)
        self._watch(pid)
        processes.record(locations.launch_record(team, name), pid)


def _how_it_died(code: int | None) -> str:
    if code is None:
        return "was found dead"
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
