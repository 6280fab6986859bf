"""Tells a teammate's uncommitted work from what the set-up left in its worktree, such as a link or a log."""

import contextlib
from collections.abc import Iterator

from claws_tui.repo import git, worktrees
from claws_tui.state.checkouts import FileStamps, artifacts_file
from claws_tui.state.folder import TeamFolder
from claws_tui.team.checkouts.authorship import stamp_of


def artifacts_of(team: TeamFolder, name: str) -> list[str]:
    """Returns the files that are still as the set-up left them. One that has changed since is the teammate's."""
    stamps = artifacts_file(team, name).get().stamps
    return [path for path, stamp in stamps.items() if stamp_of(team.worktree(name) / path) == stamp]


def uncommitted(team: TeamFolder, name: str) -> list[str]:
    """Returns the paths of the teammate's uncommitted work."""
    folder = team.worktree(name)
    if not worktrees.is_intact(folder):
        return []
    return sorted(set(git.changed_paths(folder)).difference(artifacts_of(team, name)))


@contextlib.contextmanager
def record_build_artifacts(team: TeamFolder, name: str) -> Iterator[None]:
    """Records the files that change within the block as the set-up's, whether it succeeds or not."""
    folder = team.worktree(name)
    own = uncommitted(team, name)
    try:
        yield
    finally:
        left = set(git.changed_paths(folder)).difference(own)
        artifacts_file(team, name).write(FileStamps({path: stamp_of(folder / path) for path in left}))
