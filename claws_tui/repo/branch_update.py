"""Moves a branch, and with it the checkout that has it, without touching anybody's uncommitted changes."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir, locks, trees, worktrees
from claws_tui.state import atomic_io
from claws_tui.text import listing


class WouldOverwriteError(ClawsError):
    """A move would overwrite uncommitted changes."""

    def __init__(self, folder: Path, paths: list[str]) -> None:
        super().__init__(
            f"It would overwrite uncommitted changes in {folder} to: {listing(paths)}. "
            "Commit those or move them away, then try again."
        )
        self.paths = tuple(paths)


class BranchMovedError(ClawsError):
    """The branch is no longer where the caller saw it."""


@contextlib.contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Holds the checkout's lock, after rolling back any move that was killed halfway."""
    with locks.checkout(folder):
        _roll_back(folder)
        yield


def recover(folder: Path) -> None:
    """Rolls back a move that was killed halfway, if there was one."""
    with locks.checkout(folder):
        _roll_back(folder)


def check(folder: Path, old: str, new: str) -> None:
    """Raises unless the checkout can go from `old` to `new` with its uncommitted changes left as they are."""
    if operation := gitdir.operation(folder):
        raise ClawsError(f"A {operation} is in progress in {folder}. Finish or abort it, then try again.")
    changes = trees.differences(folder, old, new)
    folders = {str(parent) for path, kind in changes.items() if kind != "D" for parent in Path(path).parents}
    added = {path for path, kind in changes.items() if kind == "A"}
    paths = {
        path
        for path in git.changed_paths(folder)
        if path in changes or path in folders or not added.isdisjoint(map(str, Path(path).parents))
    }
    paths.update(*trees.blocking_files(folder, changes).values())
    # A move changes only which commit a submodule should be at, never what is in its folder.
    submodules = {path for path in paths if changes.get(path) == "M" and (folder / path / ".git").exists()}
    if overlap := sorted(paths - submodules):
        raise WouldOverwriteError(folder, overlap)


def advance(workspace: Path, branch: str, old: str, new: str, why: str) -> None:
    """Moves `branch` from `old` to `new`, whether or not it is checked out somewhere."""
    if folder := worktrees.checkout_of(workspace, branch):
        advance_checkout(folder, branch, old, new, why)
        return
    with locks.repository(workspace):
        if git.tip(workspace, branch) != old:
            raise BranchMovedError(f"{branch} moved meanwhile. Try again.")
        git.run(workspace, "update-ref", "-m", f"claws: {why}", f"refs/heads/{branch}", new, old)


def advance_checkout(folder: Path, branch: str, old: str, new: str, why: str) -> None:
    """Moves `branch` from `old` to `new`, along with the files of `folder`, where it is checked out."""
    with changing(folder):
        if not gitdir.operation(folder) and (git.current_branch(folder), git.tip(folder)) != (branch, old):
            raise BranchMovedError(f"{branch} moved meanwhile. Try again.")
        check(folder, old, new)
        git.run_unchecked(folder, "update-index", "-q", "--refresh")
        git.run(folder, "read-tree", "-m", "-u", "--dry-run", old, new)
        atomic_io.write_atomic(_journal(folder), f"{old} {new}".encode())
        try:
            git.run(folder, "read-tree", "-m", "-u", old, new)
            git.run(folder, "update-ref", "-m", f"claws: {why}", f"refs/heads/{branch}", new, old)
        finally:
            _roll_back(folder)


def begin_merge(folder: Path, commit: str, message: str) -> list[str]:
    """Starts a merge that is known to conflict, for someone to resolve. Returns the files in conflict."""
    with changing(folder):
        head = git.tip(folder) or "HEAD"
        check(folder, head, trees.merge(folder, head, commit).tree)
        if staged := git.split(git.run(folder, "diff-index", "--cached", "--name-only", "-z", head, "--")):
            raise ClawsError(f"The changes staged in {folder} would become part of the merge: {listing(staged)}.")
        options = ("--no-ff", "--no-commit", "--no-autostash", "--no-rerere-autoupdate", "-m", message)
        output = git.run_unchecked(folder, "merge", *options, commit, env=git.identity(folder))
        if gitdir.operation(folder) != "merge":
            raise ClawsError(f"git merge failed: {output.err or output.out}")
        return unresolved(folder)


def unresolved(folder: Path) -> list[str]:
    """Returns the paths that are still in conflict."""
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in git.split(git.run(folder, "ls-files", "-u", "-z"))))


def _journal(folder: Path) -> Path:
    return gitdir.git_dir(folder) / "claws-move"


def _roll_back(folder: Path) -> None:
    """Restores the files that an unfinished move wrote and nobody has changed since, if the branch did not move."""
    old, _, new = gitdir.read(_journal(folder)).partition(" ")
    if gitdir.is_commit_id(new) and git.tip(folder) == old:
        paths = trees.differences(folder, old, new)
        now = trees.with_paths(folder, old, paths)
        not_ours = trees.differences(folder, new, now)
        back = {
            path: kind
            for path, kind in trees.differences(folder, now, old).items()
            if path not in not_ours or not os.path.lexists(folder / path) or _is_truncated(folder, path, new)
        }
        blocked = trees.blocking_files(folder, back)
        trees.write_out(folder, old, {path: kind for path, kind in back.items() if path not in blocked})
        unstage(folder, list(paths))
    _journal(folder).unlink(missing_ok=True)


def _is_truncated(folder: Path, path: str, commit: str) -> bool:
    """Returns whether the file holds only the beginning of what `commit` has there."""
    whole = os.fsencode(git.run_unchecked(folder, "cat-file", "blob", f"{commit}:{path}").out)
    return (folder / path).is_file() and whole.startswith((folder / path).read_bytes())


def unstage(folder: Path, paths: list[str]) -> None:
    """Makes the index agree with HEAD on `paths`."""
    if paths:
        arguments = ("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run(folder, "--literal-pathspecs", *arguments, stdin=git.joined(paths))
