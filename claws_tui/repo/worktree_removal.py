"""Removes a worktree that claws made, and keeps whatever in it git could not give back."""

from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git, submodules, worktree_backup, worktrees
from claws_tui.state import atomic_io
from claws_tui.text import listing


def check(workspace: Path, folder: Path, branch: str | None) -> None:
    """Refuses a worktree or branch that is not claws' own, or that holds what cannot be saved."""
    if not folder.exists():
        worktrees.revive(workspace, folder)
    is_users_branch = branch and git.tip(workspace, branch) and branch not in worktrees.made_branches(workspace)
    if is_users_branch or (folder.exists() and not worktrees.is_made(folder)):
        raise ClawsError("claws did not make them.")
    elsewhere = worktrees.checkout_of(workspace, branch) if branch else None
    if elsewhere and elsewhere.resolve() != folder.resolve():
        raise ClawsError(f"{branch} is checked out in {elsewhere}.")
    if inner := [str(path) for path in worktrees.checkouts(workspace) if folder.resolve() in path.parents]:
        raise ClawsError(f"other worktrees are inside it: {listing(inner)}.")
    if changed := _changed_submodules(workspace, folder):
        raise ClawsError(f"these submodules hold work that exists nowhere else: {listing(changed)}.")


def remove(workspace: Path, folder: Path, kept: Path) -> None:
    """Removes the worktree. Its changed, untracked and ignored files are moved to `kept`."""
    in_git = worktree_backup.replaceable(folder) if folder.exists() else set()
    worktrees.remove(workspace, folder, files_to=kept)
    worktree_backup.drop(workspace, kept, in_git)
    worktree_backup.delete_old_caches(workspace)


def _changed_submodules(source: Path, folder: Path) -> list[str]:
    found = []
    for path in submodules.submodules(folder).values():
        if (folder / path / ".git").exists():
            found += [path] if submodules.has_own_work(source / path, folder / path) else []
            found += [f"{path}/{inner}" for inner in _changed_submodules(source / path, folder / path)]
        elif atomic_io.names_in(folder / path):
            found.append(path)
    return found
