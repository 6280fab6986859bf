"""Our locks on a repository, which all of its teams share, and clearing git's own after a kill."""

import contextlib
import fcntl
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import layout
from claws_tui.state import files

_GLANCE_SECONDS = 0.05
_ORPHAN_SECONDS = 10


def own_dir(folder: Path) -> Path:
    """Our folder in the repository. It outlives any team, and `git clean` does not reach it."""
    return layout.common_dir(folder) / "claws"


@contextlib.contextmanager
def merging(workspace: Path, cancel: threading.Event | None = None) -> Iterator[None]:
    """Held for the whole of a merge or an undo. A check can take minutes, so the wait can be cancelled."""
    descriptor = files.open_private(own_dir(workspace) / "merge.lock", os.O_RDWR)
    try:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if cancel else 0))
                break
            except BlockingIOError:
                if cancel and cancel.wait(_GLANCE_SECONDS):
                    raise ClawsError("Interrupted while waiting for another merge. Nothing was merged.") from None
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def repository(workspace: Path) -> Iterator[None]:
    """Held briefly, to add or remove a worktree, a branch or a ref of ours. Take it before a checkout's lock."""
    common = layout.common_dir(workspace)
    with _marked(own_dir(workspace) / "repository.lock") as killed:
        if killed:
            refs = [*(common / "refs/claws").rglob("*.lock"), *(common / "refs/heads").rglob("*.lock")]
            _clear(workspace, [common / "config.lock", common / "packed-refs.lock", *refs], _ORPHAN_SECONDS)
        yield


@contextlib.contextmanager
def checkout(folder: Path) -> Iterator[None]:
    """Held while we change a checkout's HEAD, index or files."""
    with _marked(layout.git_dir(folder) / "claws.lock") as killed:
        if killed:
            clear_stale(folder, _ORPHAN_SECONDS)
        yield


@contextlib.contextmanager
def _marked(path: Path) -> Iterator[bool]:
    """Hold the lock, and tell whether its last holder was killed: only then are git's locks ours to remove."""
    mark, me = path.with_suffix(".busy"), f"{os.getpid()} {threading.get_ident()}"
    with files.locked(path):
        if (holder := layout.read(mark)) == me:
            yield False
            return
        mark.write_text(me)
        try:
            yield bool(holder)
        finally:
            mark.unlink(missing_ok=True)


def clear_stale(folder: Path, patience: float = 0) -> None:
    """Remove the locks that a killed git left on this checkout and its branch."""
    own = layout.git_dir(folder)
    branch = layout.common_dir(folder) / f"{layout.read(own / 'HEAD').removeprefix('ref: ')}.lock"
    names = ("index.lock", "HEAD.lock", "ORIG_HEAD.lock")
    is_branch = branch.resolve().is_relative_to(layout.common_dir(folder).resolve() / "refs")
    _clear(folder, [*(own / name for name in names), *([branch] if is_branch else [])], patience)


def _clear(folder: Path, locks: Iterable[Path], patience: float) -> None:
    if not (present := [lock for lock in locks if lock.exists()]):
        return
    import psutil

    place = str(folder.resolve())
    everyone = psutil.process_iter(["name", "cwd"])
    running = [each for each in everyone if (each.info["name"], each.info["cwd"]) == ("git", place)]
    # A git that outlived the process that started it is left to finish.
    if not psutil.wait_procs(running, patience)[1]:
        for lock in present:
            lock.unlink(missing_ok=True)
