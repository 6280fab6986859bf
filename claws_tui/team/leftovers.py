"""Telling a teammate's uncommitted work from what a check or the set-up left in its worktree, such as a report."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from claws_tui.repo import git, worktrees
from claws_tui.state.document import Document
from claws_tui.state.folder import TeamFolder
from claws_tui.team.shared_edits import stamp_of


@dataclass(frozen=True)
class Litter:
    # Each file as it was left. One that has changed since is the teammate's.
    stamps: dict[str, str] = field(default_factory=dict)


def _file(team: TeamFolder, name: str) -> Document[Litter]:
    return Document(team, team.agent(name) / "litter.json", Litter, durable=False)


def litter(team: TeamFolder, name: str) -> list[str]:
    stamps = _file(team, name).get().stamps
    return [path for path, stamp in stamps.items() if stamp_of(team.worktree(name) / path) == stamp]


def uncommitted(team: TeamFolder, name: str) -> list[str]:
    if not worktrees.is_whole(folder := team.worktree(name)):
        return []
    return sorted(set(git.changed_paths(folder)).difference(litter(team, name)))


@contextlib.contextmanager
def noting_litter(team: TeamFolder, name: str, own: list[str]) -> Iterator[None]:
    """Around a check or the set-up, whether it passes or not. `own` is what was uncommitted before it."""
    try:
        yield
    finally:
        left = set(git.changed_paths(folder := team.worktree(name))).difference(own)
        _file(team, name).write(Litter({path: stamp_of(folder / path) for path in left}))
