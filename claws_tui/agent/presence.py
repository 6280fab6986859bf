"""What an agent tells the world of its state."""

import contextlib
import os
import threading
import time
from dataclasses import replace
from typing import Any

from claws_tui.state import agents, queue
from claws_tui.state.agents import Activity, AgentState
from claws_tui.state.folder import TeamFolder


class Presence:
    def __init__(self, team: TeamFolder, name: str) -> None:
        self._team, self._name = team, name
        self._lock = threading.RLock()
        self.activity = Activity(pid=os.getpid(), since=time.time())
        self._written: Activity | None = None
        self._status: tuple[AgentState, str | None] | None = None

    def show(
        self,
        state: AgentState,
        reason: str | None = None,
        *,
        action: str | None = None,
        until: float | None = None,
        needs_user: bool = False,
        **more: Any,
    ) -> None:
        with self._lock:
            before = self.activity
            since = (
                before.since if (state, reason, action) == (before.state, before.reason, before.action) else time.time()
            )
            self.note(
                state=state, reason=reason, action=action, until=until, needs_user=needs_user, since=since, **more
            )

    def note(self, **changes: Any) -> None:
        with self._lock:
            self.activity = replace(self.activity, **changes)
            self._write(beat=False)

    def beat(self) -> None:
        with self._lock:
            self._write(beat=True)

    def _write(self, *, beat: bool) -> None:
        # On a full disk the work goes on as far as it can; the next beat writes what was missed.
        with contextlib.suppress(OSError):
            status = (self.activity.state, queue.read(self._team).held_by(self._name))
            if beat or status != self._status:
                agents.write_status(self._team, self._name, *status)
                self._status = status
            if self.activity != self._written:
                self._written = agents.activity_file(self._team, self._name).write(self.activity)
