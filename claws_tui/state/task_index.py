"""An index of the tasks that are ready or claimed, so that finding work never reads the whole history.

The task files are the truth. The index is removed before they change and written again after, and it records when
their folder last changed; so after a crash, or a write by another program, it is rebuilt from them.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claws_tui.diagnostics import log_and_continue
from claws_tui.state import atomic_io
from claws_tui.state.folder import TeamFolder
from claws_tui.state.locations import tasks_folder
from claws_tui.state.tasks import Task, TaskState, all_tasks, task_file


@dataclass
class Queue:
    """The index of the task queue. Change tasks only through one that `changing` gave."""

    team: TeamFolder
    # Pending tasks that wait on nothing, each with its reservation.
    ready: dict[str, str | None] = field(default_factory=dict)
    # Tasks in progress, each with its claimant.
    claimed: dict[str, str | None] = field(default_factory=dict)
    pending: int = 0
    completed: int = 0

    def held_by(self, name: str) -> str | None:
        """Returns the id of the task that `name` has in progress."""
        return next((task_id for task_id, owner in self.claimed.items() if owner == name), None)

    def ready_for(self, name: str) -> list[str]:
        """Returns the ids of the ready tasks that are unreserved or reserved for `name`, lowest first."""
        return sorted((task_id for task_id, owner in self.ready.items() if owner in (None, name)), key=int)

    def add(self, task: Task) -> None:
        file = task_file(self.team, task.id)
        with file.lock():
            drop_index(self.team)
            self._enter(file.write(task))

    def change(self, task: Task, **changes: Any) -> Task:
        drop_index(self.team)
        after = task_file(self.team, task.id).update(**changes, updated_at=int(time.time()))
        self._leave(task)
        self._enter(after)
        if after.status is TaskState.COMPLETED:
            for waiter in filter(None, (task_file(self.team, task_id).read() for task_id in after.blocks)):
                self._leave(waiter)
                self._enter(waiter)
        return after

    def remove(self, task: Task) -> None:
        file = task_file(self.team, task.id)
        with file.lock():
            drop_index(self.team)
            file.path.unlink()
        self._leave(task)

    def _enter(self, task: Task) -> None:
        self._count(task, 1)
        if task.status is TaskState.IN_PROGRESS:
            self.claimed[task.id] = task.owner
        elif task.status is TaskState.PENDING and not open_blockers(self.team, task):
            self.ready[task.id] = task.owner

    def _leave(self, task: Task) -> None:
        self._count(task, -1)
        self.ready.pop(task.id, None)
        self.claimed.pop(task.id, None)

    def _count(self, task: Task, step: int) -> None:
        if task.status is TaskState.PENDING:
            self.pending += step
        elif task.status is TaskState.COMPLETED:
            self.completed += step


def open_blockers(team: TeamFolder, task: Task) -> list[str]:
    """Returns the ids of the task's blockers that are not completed."""
    blockers = (task_file(team, task_id).read() for task_id in task.blocked_by if task_id.isdigit())
    return [blocker.id for blocker in blockers if blocker and blocker.status is not TaskState.COMPLETED]


def _index_path(team: TeamFolder) -> Path:
    return team.path / "queue.json"


def _lock_path(team: TeamFolder) -> Path:
    return team.path / "queue.lock"


def drop_index(team: TeamFolder) -> None:
    """Removes the index, so that the next reader rebuilds it from the task files."""
    _index_path(team).unlink(missing_ok=True)


def _stamp(team: TeamFolder) -> list[int]:
    stat = os.stat(tasks_folder(team))
    return [stat.st_ino, stat.st_mtime_ns]


def _indexed(team: TeamFolder) -> Queue | None:
    """Returns the stored index, or None if it is missing, damaged or out of date."""
    try:
        raw = json.loads(_index_path(team).read_bytes())
        if raw["stamp"] != _stamp(team):
            return None
        return Queue(team, dict(raw["ready"]), dict(raw["claimed"]), int(raw["pending"]), int(raw["completed"]))
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _rebuilt(team: TeamFolder, *, mend: bool) -> Queue:
    queue = Queue(team)
    tasks = {task.id: task for task in all_tasks(team)}
    waiters: dict[str, list[str]] = {}
    for task in tasks.values():
        queue._enter(task)
        for blocker in task.blocked_by:
            waiters.setdefault(blocker, []).append(task.id)
    if not mend:
        return queue
    # Completing a task finds its waiters through `blocks`, which a crash or another program may have left short.
    for task in tasks.values():
        if set(task.blocks) != set(waiters.get(task.id, ())):
            task_file(team, task.id).update(blocks=tuple(waiters.get(task.id, ())))
    return queue


def _save(queue: Queue) -> None:
    raw = {name: getattr(queue, name) for name in ("ready", "claimed", "pending", "completed")}
    # Without the index the queue is only slower, so a full disk need not fail a change that has been made.
    with log_and_continue("write the index of the task queue", OSError):
        data = atomic_io.dump(raw | {"stamp": _stamp(queue.team)})
        atomic_io.write_atomic(_index_path(queue.team), data, durable=False)


@contextlib.contextmanager
def changing(team: TeamFolder) -> Iterator[Queue]:
    """Yields the queue under the lock that every change to a task takes. Do not nest it, or `read` inside it."""
    with atomic_io.locked(_lock_path(team)):
        if (queue := _indexed(team)) is None:
            queue = _rebuilt(team, mend=True)
            _save(queue)
        yield queue
        if not _index_path(team).exists():
            _save(queue)


def read(team: TeamFolder, *, repair: bool = True) -> Queue:
    """Returns the queue as it stands. Without `repair`, nothing is written, even if the index is out of date."""
    if queue := _indexed(team):
        return queue
    if not tasks_folder(team).is_dir():
        return Queue(team)
    if repair:
        with changing(team) as queue:
            return queue
    if not _lock_path(team).exists():
        return _rebuilt(team, mend=False)
    with atomic_io.locked(_lock_path(team)):
        return _indexed(team) or _rebuilt(team, mend=False)


def forget_if_edited(team: TeamFolder) -> bool:
    """Drops the index if a task file was written in place, which the folder's time does not show.

    Returns whether it did.
    """
    with contextlib.suppress(FileNotFoundError), os.scandir(tasks_folder(team)) as entries:
        indexed_at = _index_path(team).stat().st_mtime_ns
        if any(entry.name.endswith(".json") and entry.stat().st_mtime_ns > indexed_at for entry in entries):
            with atomic_io.locked(_lock_path(team)):
                if _index_path(team).stat().st_mtime_ns == indexed_at:
                    _index_path(team).unlink()
                    return True
    return False
