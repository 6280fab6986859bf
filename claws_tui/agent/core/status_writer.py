"""Writing an agent's status and activity files."""

import os
import threading
import time
from dataclasses import replace
from typing import Any

from claws_tui import diagnostics
from claws_tui.state import agents, task_index
from claws_tui.state.agents import Activity, AgentState
from claws_tui.state.folder import TeamFolder

DETAIL_SECONDS = 0.04
_DETAILS = ("action", "since", "model", "context_tokens", "context_window")


class StatusWriter:
    def __init__(self, team: TeamFolder, name: str) -> None:
        self._team = team
        self._name = name
        self._lock = threading.Lock()
        self.activity = Activity(pid=os.getpid(), since=time.time())
        self._detail_timer: threading.Timer | None = None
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
        """Sets the agent's state. `more` are other fields of its `Activity`."""
        before = self.activity
        same = (state, reason, action) == (before.state, before.reason, before.action)
        since = before.since if same else time.time()
        self.note(state=state, reason=reason, action=action, until=until, needs_user=needs_user, since=since, **more)

    def note(self, **changes: Any) -> None:
        """Changes fields of the activity. Those that only the screen shows are written a moment later."""
        with self._lock:
            self.activity = replace(self.activity, **changes)
            can_wait = self._is_only_detail()
            if can_wait and self._detail_timer is None:
                self._detail_timer = threading.Timer(DETAIL_SECONDS, self._write_details)
                self._detail_timer.daemon = True
                self._detail_timer.start()
        if not can_wait:
            self._write()

    def beat(self) -> None:
        """Writes the heartbeat."""
        # What an idle agent holds cannot change without its looking, so it need not read the queue.
        if self.activity.state is AgentState.IDLE and self.activity == self._written and self._status:
            with self._lock, diagnostics.log_and_continue("write the agent's status", OSError):
                agents.write_status(self._team, self._name, *self._status)
        else:
            self._write(beat=True)

    def _is_only_detail(self) -> bool:
        """Returns whether every unwritten change is for the screen alone, so that no request need wait for it."""
        written = self._written
        if written is None or written.state is not AgentState.WORKING:
            return False
        return replace(self.activity, **{name: getattr(written, name) for name in _DETAILS}) == written

    def _write_details(self) -> None:
        self._detail_timer = None
        self._write()

    def _write(self, *, beat: bool = False) -> None:
        # On a full disk the work goes on as far as it can; the next beat writes what was missed.
        with diagnostics.log_and_continue("write the agent's status", OSError):
            # Before our own lock: this may wait for the queue's, whose holder may be about to show as working.
            task = task_index.read(self._team).held_by(self._name)
            with self._lock:
                status = (self.activity.state, task)
                if status != self._status or beat:
                    agents.write_status(self._team, self._name, *status)
                    self._status = status
                if self.activity != self._written:
                    self._written = agents.activity_file(self._team, self._name).write(self.activity)
