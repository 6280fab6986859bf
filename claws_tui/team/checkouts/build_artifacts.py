"""Tells a teammate's uncommitted work from unfit files, and from what the set-up left in its worktree."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from claws_tui.repo import branch_update, git, unfit_files, worktrees
from claws_tui.repo.unfit_files import UnfitFile
from claws_tui.state.checkouts import FileStamps, artifacts_file
from claws_tui.state.folder import TeamFolder
from claws_tui.team.checkouts.authorship import stamp_of


def artifacts_of(team: TeamFolder, name: str) -> list[str]:
    """Returns the files that are still as the set-up left them. One that has changed since is the teammate's."""
    stamps = artifacts_file(team, name).get().stamps
    return [path for path, stamp in stamps.items() if stamp_of(team.worktree(name) / path) == stamp]


def uncommitted(team: TeamFolder, name: str) -> list[str]:
    """Returns the paths of the teammate's uncommitted work, which are those that claws would commit for it."""
    return unfit_files.fit_paths(team.worktree(name), changed_by(team, name))


def left_out(team: TeamFolder, name: str) -> list[UnfitFile]:
    """Returns what the teammate has in its worktree, and claws would not commit for it."""
    return unfit_files.find(team.worktree(name), changed_by(team, name))


def stage_work(folder: Path, artifacts: Collection[str]) -> None:
    """Stages every change in a worktree but `artifacts` and unfit files. The caller holds the checkout's lock."""
    unfit = [each.path for each in unfit_files.find(folder, git.changed_paths(folder))]
    # Having staged a file shows no purpose, since `git add -A` is a habit.
    branch_update.unstage(folder, unfit)
    git.stage_all(folder, without=unfit)
    branch_update.unstage(folder, list(artifacts))


def changed_by(team: TeamFolder, name: str) -> list[str]:
    """Returns the changed paths in the teammate's worktree that are not the set-up's."""
    folder = team.worktree(name)
    if not worktrees.is_intact(folder):
        return []
    return sorted(set(git.changed_paths(folder)).difference(artifacts_of(team, name)))


@contextlib.contextmanager
def record_build_artifacts(team: TeamFolder, name: str) -> Iterator[None]:
    """Records the files that change within the block as the set-up's, whether it succeeds or not."""
    folder = team.worktree(name)
    own = changed_by(team, name)
    try:
        yield
    finally:
        left = set(git.changed_paths(folder)).difference(own)
        artifacts_file(team, name).write(FileStamps({path: stamp_of(folder / path) for path in left}))
