"""Marker files about completed work that the workspace lacks. Each is small, so no question reads them all."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from claws_tui.state import atomic_io, tasks
from claws_tui.state.folder import TeamFolder
from claws_tui.state.locations import git_folder, make_git_folder


def lock(team: TeamFolder) -> AbstractContextManager[None]:
    return atomic_io.locked(git_folder(team) / "unmerged.lock")


def unmerged_ids(team: TeamFolder) -> list[str]:
    """Returns the ids of the tasks whose commits are marked as unmerged, lowest first."""
    return sorted(filter(tasks.is_id, atomic_io.names_in(git_folder(team) / "unmerged")), key=int)


def any_unmerged(team: TeamFolder) -> bool:
    try:
        with os.scandir(git_folder(team) / "unmerged") as entries:
            return any(entries)
    except (FileNotFoundError, NotADirectoryError):
        return False


def unmerged_commit(team: TeamFolder, task_id: str) -> str:
    """Returns the task's commit if it is marked as unmerged, and otherwise an empty string."""
    return _read(git_folder(team) / "unmerged" / task_id)


def mark_unmerged(team: TeamFolder, task_id: str, commit: str) -> None:
    _write(team, git_folder(team) / "unmerged" / task_id, commit)


def unmark(team: TeamFolder, task_id: str) -> None:
    (git_folder(team) / "unmerged" / task_id).unlink(missing_ok=True)


def undone_commits(team: TeamFolder) -> list[str]:
    """Returns the commits that an undo took out of the workspace."""
    return atomic_io.names_in(git_folder(team) / "undone")


def mark_undone(team: TeamFolder, commit: str) -> None:
    _write(team, git_folder(team) / "undone" / commit, "")


def inherited_blockers(team: TeamFolder, task_id: str) -> list[str]:
    """Returns the ids of the task's own blockers that were still unmerged when it was completed."""
    return _read(git_folder(team) / "behind" / task_id).split()


def set_inherited_blockers(team: TeamFolder, task_id: str, blocker_ids: Iterable[str]) -> None:
    _write(team, git_folder(team) / "behind" / task_id, " ".join(blocker_ids))


def seen_head(team: TeamFolder) -> str:
    """Returns the workspace's HEAD as it was when the markers were last checked against it."""
    return _read(git_folder(team) / "seen")


def set_seen_head(team: TeamFolder, commit: str) -> None:
    atomic_io.write_atomic(git_folder(team) / "seen", commit.encode(), durable=False)


def was_lead_told(team: TeamFolder, task_id: str) -> bool:
    """Returns whether the lead has been told that the task waits for a merge."""
    return (git_folder(team) / "told" / task_id).exists()


def mark_lead_told(team: TeamFolder, task_id: str) -> None:
    _write(team, git_folder(team) / "told" / task_id, "", durable=False)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _write(team: TeamFolder, path: Path, text: str, *, durable: bool = True) -> None:
    make_git_folder(team)
    atomic_io.write_atomic(path, text.encode(), durable=durable)
