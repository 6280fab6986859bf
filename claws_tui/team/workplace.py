"""Where a teammate works: a worktree of its own, or a folder of the shared tree."""

from dataclasses import dataclass
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git, worktrees
from claws_tui.state import agents, files
from claws_tui.state.folder import TeamFolder
from claws_tui.team.commands import Watch
from claws_tui.text import listing, one_line


@dataclass(frozen=True)
class Workplace:
    folder: Path
    notes: tuple[str, ...] = ()


def check_cwd(team: TeamFolder, cwd: str) -> Path:
    """`cwd` as a path relative to the workspace."""
    folder = (team.workspace / cwd.replace("\0", "?")).resolve()
    if not folder.is_relative_to(team.workspace) or not folder.is_dir():
        raise ClawsError(f"The cwd '{one_line(cwd)}' is not a folder inside the workspace {team.workspace}.")
    return folder.relative_to(team.workspace)


def make_worktree(team: TeamFolder, name: str) -> Workplace:
    """Make the teammate's worktree, or find the one that it had."""
    notes = []
    with files.locked(team.path / "git.lock"):
        if worktrees.ensure_repository(team.workspace):
            notes.append("The workspace had no commit, so it was given a repository with an empty first one.")
        is_new = worktrees.ensure_worktree(team.workspace, team.worktree(name), team.branch(name))
    if is_new and (lacking := git.changed_paths(team.workspace)):
        notes.append(f"Its worktree starts from HEAD, so it lacks the uncommitted changes to: {listing(lacking)}.")
    return Workplace(team.worktree(name), tuple(notes))


def restore(team: TeamFolder, name: str) -> str | None:
    """If the teammate's worktree was deleted, check its branch out again and say so."""
    if not agents.profile_file(team, name).get().worktree or (team.worktree(name) / ".git").exists():
        return None
    make_worktree(team, name)
    return (
        f"Your worktree {team.worktree(name)} was deleted, and has been checked out again from {team.branch(name)}. "
        "Your commits are there; what was not committed is gone."
    )


def set_up(team: TeamFolder, name: str, watch: Watch) -> str | None:
    """Run what a new worktree needs, once, before the teammate's first turn. Returns what it must be told."""
    return None
