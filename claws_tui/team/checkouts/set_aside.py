"""Moves what an earlier goal left in worktrees out of the next goal's way, without losing any of it."""

import time
from pathlib import Path

from claws_tui.config.names import RUNTIME
from claws_tui.errors import ClawsError
from claws_tui.repo import (
    git,
    locks,
    own_work,
    trees,
    unfit_files,
    worktree_backup,
    worktree_removal,
    worktrees,
)
from claws_tui.state import events, goals
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.team.access import file_classification


def branch_of(team: TeamFolder, name: str) -> str | None:
    """Removes a teammate's worktree and branch. Returns the new branch that has its unmerged work, if there was any."""
    workspace = team.workspace
    folder = team.worktree(name)
    branch = team.branch(name)
    try:
        worktree_removal.check(workspace, folder, branch)
    except ClawsError as error:
        raise ClawsError(f"An earlier goal left {branch} and its worktree, which cannot be moved: {error}") from error
    tip = git.tip(workspace, branch)
    saved = _save(team, folder, tip)
    _remove(team, folder)
    if tip:
        worktrees.delete_branch(workspace, branch, tip)
    goals.move_saved_branch(team, branch, saved)
    return saved


def goal_worktree(team: TeamFolder) -> str | None:
    """Removes the goal's worktree, and leaves its branch. Returns the new branch with its uncommitted work, if any."""
    saved = _save(team, goals.worktree(team), None)
    _remove(team, goals.worktree(team))
    return saved


def review_worktrees(team: TeamFolder, names: list[str]) -> None:
    for name in names:
        if goals.review_worktree(team, name).exists():
            worktrees.remove_detached(team.workspace, goals.review_worktree(team, name))


def _save(team: TeamFolder, folder: Path, tip: str | None) -> str | None:
    """Makes a branch with the commits and uncommitted files that no branch of the user's has."""
    workspace = team.workspace
    worktrees.revive(workspace, folder)
    commit = tip
    if worktrees.is_intact(folder) and worktrees.is_made(folder) and (head := git.tip(folder)):
        changed = unfit_files.fit_paths(folder, git.changed_paths(folder))
        # Classified files stay out of git's objects, where any agent could read them.
        public = [path for path in changed if not file_classification.level_of(team, folder / path).rank]
        paths = [path for path in public if not trees.is_folder(folder / path)]
        commit = head
        if paths or (tip and not git.contains(workspace, head, tip)):
            parents = list(dict.fromkeys([head, tip or head]))
            commit = trees.commit(folder, trees.with_paths(folder, head, paths), parents, "Keep unfinished work")
    if commit is None or _has_landed(workspace, commit):
        return None
    saved = keep_on_branch(team, folder.name.lstrip("."), commit)
    events.record(team, RUNTIME, EventKind.WORK_SAVED, f"saved an earlier goal's unmerged work on {saved}", ref=saved)
    return saved


def keep_on_branch(team: TeamFolder, name: str, commit: str) -> str:
    """Makes a branch under saved/ for the work of `name`, and returns it."""
    saved = f"saved/{name}-{commit[:8]}"
    with locks.repository(team.workspace):
        git.run(team.workspace, "branch", "--force", saved, commit)
    return saved


def _has_landed(workspace: Path, commit: str) -> bool:
    listed = git.run(workspace, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads")
    tips = {line.split()[0] for line in listed.splitlines() if not line.split()[1].startswith("team/")}
    return not own_work.not_landed(workspace, list(tips), [commit])


def _remove(team: TeamFolder, folder: Path) -> None:
    if not folder.exists() or not worktrees.is_made(folder):
        return
    label = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{time.time_ns() // 1000 % 10**6:06}-set-aside"
    worktree_removal.remove(team.workspace, folder, worktree_backup.place(team.workspace, label, folder.name))
