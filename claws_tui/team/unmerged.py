"""Which completed tasks' commits the workspace still lacks. A file for each, so that no question reads them all."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git, layout
from claws_tui.state import files, queue, tasks
from claws_tui.state.folder import TeamFolder
from claws_tui.state.tasks import Task


def state_folder(team: TeamFolder, *parts: str) -> Path:
    """Where the team keeps what it knows of git. Made on demand, though never in a team that was deleted."""
    folder = team.path
    for part in ("git", *parts):
        (folder := folder / part).mkdir(0o700, exist_ok=True)
    return folder


def _ids(team: TeamFolder) -> list[str]:
    return sorted(filter(tasks.is_id, files.names_in(team.path / "git" / "unmerged")), key=int)


def _marker(team: TeamFolder, task_id: str) -> Path:
    return team.path.joinpath("git", "unmerged", task_id)


def add(team: TeamFolder, task_id: str, commit: str) -> None:
    """Record the task's commit."""
    with files.locked(state_folder(team) / "unmerged.lock"):
        # The mark comes first, so that a merge which ends meanwhile does not overlook it.
        files.write_atomic(state_folder(team, "unmerged") / task_id, commit.encode())
        merged = git.contains(team.workspace, "HEAD", commit)
        tasks.details_file(team, task_id).update(commit=commit, merged=merged)
        if merged:
            _marker(team, task_id).unlink()


def note_undone(team: TeamFolder, commit: str) -> None:
    files.write_atomic(state_folder(team, "undone") / commit, b"")


def brings_back_undone(team: TeamFolder, commit: str) -> bool:
    """Whether merging `commit` would bring with it work that was taken out of the workspace."""
    undone = files.names_in(team.path / "git" / "undone")
    return bool(undone) and not lacking(team, "HEAD", [commit]).isdisjoint(undone)


def pass_on(team: TeamFolder, task: Task) -> None:
    """Note what the task's own blockers left unmerged, so that a review between two tasks does not hide the first."""
    behind = blockers_of(team, task)
    if behind and (own := layout.read(_marker(team, task.id))):
        # Those that its own commit builds on come with that.
        absent = lacking(team, own, behind.values())
        behind = {task_id: commit for task_id, commit in behind.items() if commit in absent}
    if behind:
        files.write_atomic(state_folder(team, "behind") / task.id, " ".join(behind).encode())


def blockers_of(team: TeamFolder, task: Task) -> dict[str, str]:
    """The commit of each task that this one follows and that is not in the workspace, by id."""
    direct = list(filter(tasks.is_id, task.blocked_by))
    further = [each for blocker in direct for each in layout.read(team.path / "git" / "behind" / blocker).split()]
    commits = {each: layout.read(_marker(team, each)) for each in filter(tasks.is_id, [*further, *direct])}
    return {task_id: commit for task_id, commit in commits.items() if layout.is_commit_id(commit)}


def head_moved(team: TeamFolder) -> bool:
    """Whether something unmerged may have been merged since we last looked."""
    try:
        with os.scandir(team.path / "git" / "unmerged") as entries:
            return any(entries) and git.tip(team.workspace) != layout.read(team.path / "git" / "seen")
    except (ClawsError, OSError):
        return False


def notice_merges(team: TeamFolder) -> None:
    """Catch up with a merge made by hand. Never call it under the queue's lock."""
    with contextlib.suppress(ClawsError, OSError):
        if head_moved(team):
            settle(team)


def settle(team: TeamFolder, into: str | None = None, whole: str | None = None) -> None:
    """Mark the tasks that `into` now has as merged, and wake whoever waited for those that the workspace has.

    `whole` is a teammate whose whole branch went in. Its tasks did too, even if it has since rewritten their commits.
    """
    if not _ids(team):
        return
    with files.locked(state_folder(team) / "unmerged.lock"):
        commits = {task_id: layout.read(_marker(team, task_id)) for task_id in _ids(team)}
        theirs = {each for each in commits if whole and tasks.task_file(team, each).get().owner == whole}
        head = git.tip(team.workspace)
        here = merged = _held_by(team, head, commits)
        if into and (tip := git.tip(team.workspace, into)) != head:
            merged = here | theirs | _held_by(team, tip, commits)
        else:
            here = merged = here | theirs
        for task_id in merged:
            tasks.details_file(team, task_id).update(merged=True)
        for task_id in here:
            _marker(team, task_id).unlink(missing_ok=True)
        files.write_atomic(state_folder(team) / "seen", (head or "").encode(), durable=False)
    if here:
        from claws_tui.team.tasks import announce

        board = queue.read(team)
        announce(team, board, list(board.ready))


def lacking(team: TeamFolder, tip: str, commits: Iterable[str]) -> set[str]:
    """The commits that lead up to `commits` and that `tip` does not have."""
    wanted = "".join(f"{commit}\n" for commit in commits if layout.is_commit_id(commit))
    return set(git.run(team.workspace, "rev-list", "--ignore-missing", "--stdin", stdin=f"{wanted}^{tip}\n").split())


def _held_by(team: TeamFolder, tip: str | None, commits: dict[str, str]) -> set[str]:
    absent = lacking(team, tip, commits.values()) if tip else set(commits.values())
    return {task_id for task_id, commit in commits.items() if commit not in absent}
