"""What ending the current goal would cut short."""

from claws_tui.repo import git, worktrees
from claws_tui.state import goals as goal_files
from claws_tui.state.agents import AgentState
from claws_tui.state.folder import TeamFolder
from claws_tui.team.checkouts import branches, build_artifacts
from claws_tui.team.status.overview import overview
from claws_tui.text import count, listing

_AT_REST = (AgentState.IDLE, AgentState.STOPPED, AgentState.FAILED)


def unfinished_work(team: TeamFolder) -> list[str]:
    """Returns a sentence for each kind of work that is running or unmerged, with what a new goal does to it."""
    now = overview(team)
    found = []
    busy = [each for each in (*now.agents, *now.subagents) if each.state not in _AT_REST]
    if busy:
        names = (each.run.title if each.run else each.name for each in busy)
        found.append(f"At work, and will be stopped: {listing(names)}.")
    if open_tasks := now.pending + now.in_progress:
        found.append(f"Not done, and will be closed with the goal: {count(open_tasks, 'task')}.")
    if unmerged := _unmerged(team):
        found.append(f"Not merged, and will be kept on branches under saved/: {listing(unmerged)}.")
    return found


def _unmerged(team: TeamFolder) -> list[str]:
    """Returns the branches that have unmerged commits, or whose worktrees have uncommitted files."""
    names = branches.made_here(team)
    ahead = branches.commits_ahead(team, names) if names else {}
    found = [team.branch(name) for name in names if ahead.get(name) or _has_uncommitted(team, name)]
    folder = goal_files.worktree(team)
    if worktrees.is_intact(folder) and git.changed_paths(folder):
        found.append(f"uncommitted files in {folder.relative_to(team.workspace)}")
    return found


def _has_uncommitted(team: TeamFolder, name: str) -> bool:
    return worktrees.is_intact(team.worktree(name)) and bool(build_artifacts.uncommitted(team, name))
