"""The work in a team's branches and worktrees that the goal's target lacks."""

from collections.abc import Sequence

from claws_tui.repo import git, worktrees
from claws_tui.state import goals
from claws_tui.state.folder import TeamFolder
from claws_tui.team.checkouts import branches, build_artifacts


def unmerged_branches(team: TeamFolder, names: Sequence[str]) -> list[str]:
    """Returns the branches of those agents that have unmerged commits, or uncommitted files in their worktrees."""
    ahead = branches.commits_ahead(team, names) if names else {}
    return [team.branch(name) for name in names if ahead.get(name) or _has_uncommitted(team, name)]


def unmerged_work(team: TeamFolder, names: Sequence[str]) -> list[str]:
    """Returns `unmerged_branches`, and a phrase for any uncommitted files in the goal's own worktree."""
    found = unmerged_branches(team, names)
    folder = goals.worktree(team)
    if worktrees.is_intact(folder) and git.changed_paths(folder):
        found.append(f"uncommitted files in {folder.relative_to(team.workspace)}")
    return found


def _has_uncommitted(team: TeamFolder, name: str) -> bool:
    return worktrees.is_intact(team.worktree(name)) and bool(build_artifacts.uncommitted(team, name))
