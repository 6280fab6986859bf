"""Makes, reuses and removes worktrees, and knows which of them claws made."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git, git_version, gitdir, locks
from claws_tui.state import atomic_io
from claws_tui.state.folder import WORKTREES, exclude_from_git

# Git's own lock on a worktree, which it holds here until the files are all there.
_UNFINISHED = "claws is making this worktree"
# A mark in git's record of a worktree, so that one that is made again is set up again.
SET_UP = "claws-set-up"
# `worktree list` has no -z before git 2.36, and a path may hold a newline, so a path ends where the next field begins.
_LISTED_CHECKOUT = re.compile(
    r"^worktree (?P<path>(?s:.+?))\n(?:bare|HEAD [0-9a-f]{40,}(?:\nbranch (?:refs/heads/)?(?P<branch>.+))?)$",
    re.MULTILINE,
)


def ensure_repository(workspace: Path) -> bool:
    """Makes sure that there is a commit to branch from. Returns whether one had to be made."""
    git_version.refuse_if_too_old()
    if not gitdir.is_checkout(workspace):
        git.run(workspace, "init", "--quiet")
    with locks.checkout(workspace):
        if git.resolve(workspace, "HEAD"):
            return False
        # Built from the empty tree, so that whatever the user has staged stays staged and out of it.
        tree = git.run(workspace, "hash-object", "-w", "-t", "tree", "/dev/null")
        commit = git.run(workspace, "commit-tree", tree, "-m", "Start the repository", env=git.identity(workspace))
        git.run(workspace, "update-ref", "HEAD", commit)
    return True


def made_branches(workspace: Path) -> list[str]:
    """Returns the branches that claws made. The mark is in a branch's own config, which git deletes with it."""
    keys = git.run_unchecked(
        workspace, "config", "--local", "--name-only", "--get-regexp", r"^branch\..*\.madebyclaws$"
    ).out
    return [key.removeprefix("branch.").rpartition(".")[0] for key in keys.splitlines()]


def is_made(path: Path) -> bool:
    """Returns whether `path` is a worktree that claws made."""
    return _is_connected(path) and (gitdir.git_dir(path) / "claws-made").exists()


def is_intact(path: Path) -> bool:
    """Returns whether `path` is a worktree whose first checkout was finished."""
    return _is_connected(path) and gitdir.is_checkout(path) and not _is_unfinished(path)


def _is_unfinished(path: Path) -> bool:
    return gitdir.read(gitdir.git_dir(path) / "locked") == _UNFINISHED


def checkouts(workspace: Path) -> dict[Path, str | None]:
    """Returns every checkout on git's record, with its branch."""
    reconnect_all(workspace)
    listing = git.run(workspace, "worktree", "list", "--porcelain")
    return {Path(entry["path"]): entry["branch"] for entry in _LISTED_CHECKOUT.finditer(listing)}


def checkout_of(workspace: Path, branch: str) -> Path | None:
    """Returns the checkout that has `branch`, or is rebasing it."""
    if git.current_branch(workspace) == branch:
        return workspace
    # A copy of a repository also lists the original's worktrees.
    common = gitdir.common_dir(workspace).resolve()
    live = {path: name for path, name in checkouts(workspace).items() if gitdir.common_dir(path).resolve() == common}
    return next((path for path, name in live.items() if branch == (name or gitdir.rebasing(path))), None)


def ensure_worktree(workspace: Path, path: Path, branch: str, *, start: str = "HEAD", adopt: bool = False) -> bool:
    """Checks out `branch` at `path`, unless it is there. Returns whether the branch is new, and so begins at `start`.

    A branch or worktree that claws did not make is refused, unless the caller knows it for this teammate's (`adopt`).
    """
    with locks.repository(workspace):
        exclude_from_git(workspace, workspace / WORKTREES)
        reconnect_all(workspace)
        if adopt or not os.path.lexists(path):
            revive(workspace, path)
        if is_intact(path):
            if not (adopt or is_made(path)):
                raise ClawsError(f"{path} is a worktree that claws did not make. Remove it, or choose another name.")
            return False
        is_new = git.tip(workspace, branch) is None
        if not (is_new or adopt or branch in made_branches(workspace)):
            raise ClawsError(
                f"The branch {branch} exists, and claws did not make it. Rename it, or choose another name."
            )
        _make_room(workspace, path)
        if is_new:
            create_branch(workspace, branch, start)
        _add(workspace, path, branch)
        return is_new


def create_branch(workspace: Path, branch: str, start: str) -> None:
    """Makes a branch at `start`, marked as claws' own."""
    parent = branch.partition("/")[0]
    if git.tip(workspace, parent):
        raise ClawsError(f"Git cannot make {branch} while there is a branch called {parent}. Rename that branch.")
    git.run(workspace, "config", "--local", f"branch.{branch}.madeByClaws", "true")
    git.run(workspace, "branch", "--no-track", branch, start)


def ensure_detached(workspace: Path, path: Path, commit: str) -> None:
    """Makes a worktree with no branch at `path`, starting at `commit`, unless claws has made one there."""
    with locks.repository(workspace):
        exclude_from_git(workspace, workspace / WORKTREES)
        reconnect_all(workspace)
        if not (is_intact(path) and is_made(path)):
            _make_room(workspace, path)
            _add(workspace, path, "--detach", commit)


def make_writable(folder: Path) -> None:
    """Lets files be deleted from `folder`. Go, Bazel and tests of permissions leave read-only folders."""
    if not os.access(folder, os.W_OK):
        folder.chmod(0o700)


def remove_detached(workspace: Path, path: Path) -> None:
    """Deletes a detached worktree that claws made, and that holds nobody's work."""
    with locks.repository(workspace):
        if is_made(path):
            for parent, _, _ in os.walk(path):
                make_writable(Path(parent))
            shutil.rmtree(path)
            _forget(workspace, path)
        # This fails while the folder holds other worktrees.
        with contextlib.suppress(OSError):
            path.parent.rmdir()


def reconnect_all(workspace: Path) -> None:
    """Mends the links between the repository and its worktrees after the workspace was moved or copied.

    Git writes them as absolute paths. This starts no process, and writes only in this workspace and its repository.
    """
    for path, record in broken_links(workspace).items():
        if record:
            _link(path, record)


def broken_links(workspace: Path) -> dict[Path, Path | None]:
    """Returns each worktree in the workspace whose links are wrong, with git's record of it if it can be mended."""
    if not gitdir.is_checkout(workspace):
        return {}
    paths = (link.parent for link in sorted((workspace / WORKTREES).glob("*/.git")) if link.is_file())
    broken = {path: _lost_record(workspace, path) for path in paths if not _is_linked(workspace, path)}
    for record in (gitdir.common_dir(workspace) / "worktrees").glob("*"):
        path = workspace / WORKTREES / _place_of(record).name
        if _was_deleted_before_a_move(workspace, path, record):
            broken.setdefault(path, record)
    return broken


def _place_of(record: Path) -> Path:
    """Returns where git's record says that its worktree is."""
    return (record / gitdir.read(record / "gitdir")).resolve().parent


def _is_linked(workspace: Path, path: Path) -> bool:
    """Returns whether the worktree and a record in the workspace's repository name each other."""
    record = gitdir.git_dir(path)
    return record.parent.parent == gitdir.common_dir(workspace).resolve() and _place_of(record) == path.resolve()


def _lost_record(workspace: Path, path: Path) -> Path | None:
    """Returns the repository's record of a worktree that has moved, unless a worktree elsewhere still uses it."""
    record = (gitdir.common_dir(workspace) / "worktrees" / gitdir.git_dir(path).name).resolve()
    place = _place_of(record)
    is_free = place == path.resolve() or gitdir.git_dir(place) != record
    return record if (record / "gitdir").is_file() and place.name == path.name and is_free else None


def _was_deleted_before_a_move(workspace: Path, path: Path, record: Path) -> bool:
    """Returns whether `record` is of a claws worktree that belongs at `path`, and has no folder to lead to it."""
    place = _place_of(record)
    if place == path.resolve() or os.path.lexists(path / ".git") or not (record / "claws-made").exists():
        return False
    # A workspace that is itself a linked worktree shares its repository's records with the other workspaces.
    is_shared = (workspace / ".git").is_file() or (place.parent.parent / ".git").is_file()
    return not is_shared and gitdir.git_dir(place) != record.resolve() and not _records(workspace, path)


def _link(path: Path, record: Path) -> None:
    # Each write is whole and can be repeated, so this needs no lock.
    atomic_io.write_atomic(record / "gitdir", os.fsencode(path.resolve() / ".git") + b"\n", mode=0o644)
    if (path / ".git").is_file():
        atomic_io.write_atomic(path / ".git", b"gitdir: " + os.fsencode(record) + b"\n", mode=0o644)


def _is_connected(path: Path) -> bool:
    """Returns whether `path` is a worktree of its own workspace's repository, once its links are mended.

    Every use of a worktree asks this first, so none reaches the repository that a workspace was copied from.
    """
    if not (path / ".git").is_file():
        return False
    workspace = path.parent.parent
    if path.parent.name != WORKTREES or _is_linked(workspace, path):
        return True
    reconnect_all(workspace)
    return _is_linked(workspace, path)


def _make_room(workspace: Path, path: Path) -> None:
    if _is_connected(path) and _is_unfinished(path):
        shutil.rmtree(path)
    if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
        raise ClawsError(f"{path} exists and is not a worktree of claws'. Move it away, or choose another name.")
    if path.is_dir():
        path.rmdir()
    _forget(workspace, path)


def _forget(workspace: Path, path: Path) -> None:
    """Drops git's record of a worktree whose folder is gone. `git worktree prune` would drop the user's too."""
    for record in _records(workspace, path):
        shutil.rmtree(record)


def _records(workspace: Path, path: Path) -> list[Path]:
    every = (gitdir.common_dir(workspace) / "worktrees").glob("*")
    return [each for each in every if _place_of(each) == path.resolve()]


def revive(workspace: Path, path: Path) -> None:
    """Restores a claws worktree that was deleted by hand, from git's record: its HEAD, and what it had staged."""
    with locks.repository(workspace):
        reconnect_all(workspace)
        records = [] if os.path.lexists(path / ".git") else _records(workspace, path)
        record = next((each for each in records if (each / "claws-made").exists()), None)
        if record is None or gitdir.read(record / "locked") == _UNFINISHED:
            return
        place = {"GIT_DIR": str(record), "GIT_WORK_TREE": str(path)}
        if git.run_unchecked(workspace, "rev-parse", "--verify", "HEAD", env=place).code:
            return
        path.mkdir(parents=True, exist_ok=True)
        # Files that are still there stay as they are. The link comes last, so that after a kill this is done again.
        missing = git.run(path, "ls-files", "--deleted", "--deduplicate", "-z", env=place)
        git.run_unchecked(path, "checkout-index", "--index", "-z", "--stdin", env=place, stdin=missing)
        (record / SET_UP).unlink(missing_ok=True)
        (path / ".git").write_bytes(b"gitdir: " + os.fsencode(record) + b"\n")


def _add(workspace: Path, path: Path, *what: str) -> None:
    git.run(workspace, "worktree", "add", "--quiet", "--lock", "--reason", _UNFINISHED, str(path), *what)
    (gitdir.git_dir(path) / "claws-made").touch()
    (gitdir.git_dir(path) / "locked").unlink()


def remove(workspace: Path, path: Path, files_to: Path) -> None:
    """Removes the worktree. Its files are moved to `files_to`."""
    with locks.repository(workspace):
        if path.exists():
            files_to.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, files_to)
        _forget(workspace, path)


def delete_branch(workspace: Path, branch: str, tip: str) -> None:
    """Deletes the branch, if it is still at `tip`."""
    with locks.repository(workspace):
        git.run(workspace, "update-ref", "-d", f"refs/heads/{branch}", tip)
        git.run_unchecked(workspace, "config", "--local", "--remove-section", f"branch.{branch}")
