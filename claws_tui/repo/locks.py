"""The locks that all teams in a repository share, and the removal of git's own locks after a kill."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from claws_tui.repo import gitdir
from claws_tui.state import atomic_io

# How long to wait for a git that outlived the process that started it.
_ORPHAN_SECONDS = 10


def own_dir(folder: Path) -> Path:
    """Returns claws' folder in the repository. It outlives any team, and `git clean` does not reach it."""
    return gitdir.common_dir(folder) / "claws"


def merge_lock(workspace: Path) -> Path:
    """Returns the lock that is held for the whole of a merge or an undo, which can take as long as a check."""
    return own_dir(workspace) / "merge.lock"


@contextlib.contextmanager
def repository(workspace: Path) -> Iterator[None]:
    """Holds the brief lock for adding or removing a worktree, a branch or a ref. Take it before a checkout's lock."""
    common = gitdir.common_dir(workspace)
    with _marked(own_dir(workspace) / "repository.lock") as killed:
        if killed:
            refs = [*(common / "refs/claws").rglob("*.lock"), *(common / "refs/heads").rglob("*.lock")]
            _clear(workspace, [common / "config.lock", common / "packed-refs.lock", *refs], _ORPHAN_SECONDS)
        yield


@contextlib.contextmanager
def checkout(folder: Path) -> Iterator[None]:
    """Holds the lock for changing a checkout's HEAD, index or files."""
    with _marked(gitdir.git_dir(folder) / "claws.lock") as killed:
        if killed:
            clear_stale(folder, _ORPHAN_SECONDS)
        yield


@contextlib.contextmanager
def _marked(path: Path) -> Iterator[bool]:
    """Holds the lock, and yields whether its last holder was killed. Only then may git's own locks be removed."""
    mark = path.with_suffix(".busy")
    me = f"{os.getpid()} {threading.get_ident()}"
    with atomic_io.locked(path):
        holder = gitdir.read(mark)
        if holder == me:
            yield False
            return
        mark.write_text(me)
        try:
            yield bool(holder)
        finally:
            mark.unlink(missing_ok=True)


def clear_stale(folder: Path, timeout: float = 0) -> None:
    """Removes the locks that a killed git left on this checkout and its branch."""
    own = gitdir.git_dir(folder)
    branch = gitdir.common_dir(folder) / f"{gitdir.read(own / 'HEAD').removeprefix('ref: ')}.lock"
    stale = [own / name for name in ("index.lock", "HEAD.lock", "ORIG_HEAD.lock")]
    if branch.resolve().is_relative_to(gitdir.common_dir(folder).resolve() / "refs"):
        stale.append(branch)
    _clear(folder, stale, timeout)


def _clear(folder: Path, locks: Iterable[Path], timeout: float) -> None:
    present = [lock for lock in locks if lock.exists()]
    if not present:
        return
    import psutil

    place = str(folder.resolve())
    everyone = psutil.process_iter(["name", "cwd"])
    running = [each for each in everyone if (each.info["name"], each.info["cwd"]) == ("git", place)]
    # A git that outlived the process that started it is left to finish.
    _, still_running = psutil.wait_procs(running, timeout)
    if not still_running:
        for lock in present:
            lock.unlink(missing_ok=True)
