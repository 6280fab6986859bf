"""Keeps what a removed worktree held beyond its commits, byte for byte: changed, untracked and ignored files.

They stay out of git's objects: an ignored file may be a secret, and git's filters may change what it stores.
"""

import contextlib
import filecmp
import os
import shutil
import subprocess
import time
import uuid
from collections.abc import Collection, Sequence, Set
from pathlib import Path

from claws_tui.project.ecosystems.registry import ARTIFACT_FOLDERS, REBUILT_MARKS
from claws_tui.repo import git, locks, submodules
from claws_tui.repo.trees import is_folder

# Folders that an install or a build makes again are most of a worktree's size, so they are kept only so long.
REBUILT_SECONDS = 7 * 24 * 3600
_THINNED = ".thinned"
# Deleting this many takes no time that anyone would notice.
_FEW_FILES = 500
# The second attempt is for read-only folders.
_DELETE_SCRIPT = 'rm -rf "$@" || { find "$@" -type d -exec chmod u+rwx {} +; rm -rf "$@"; }'


def top(workspace: Path) -> Path:
    return locks.own_dir(workspace) / "kept"


def trash_folder(workspace: Path) -> Path:
    return locks.own_dir(workspace) / "trash"


def place(workspace: Path, record_id: str, name: str) -> Path:
    return top(workspace) / record_id / name


def replaceable(folder: Path) -> set[str]:
    """Returns the files that git is known to give back as they are, and the links to git's own folders."""
    listed = git.split(git.run(folder, "-c", "submodule.active=.", "ls-files", "-z", "-v", "--recurse-submodules"))
    # Any other letter is for a file that git was told not to look at.
    watched = {entry[2:] for entry in listed if entry.startswith("H ")}
    return watched.difference(git.changed_paths(folder)).union(_links(folder))


def _links(folder: Path) -> list[str]:
    inner = [f"{path}/{link}" for path in submodules.submodules(folder).values() for link in _links(folder / path)]
    return [".git", *inner] if (folder / ".git").is_file() else []


def drop(workspace: Path, kept: Path, paths: Set[str]) -> None:
    """Deletes these files from a backup, and the folders that hold nothing else."""
    if kept.is_dir():
        parts = _replaceable_parts(str(kept), "", paths)
        _discard(workspace, [os.path.normpath(f"{kept}/{part}") for part in parts], wait=len(paths) < _FEW_FILES)
        # This fails if anything was kept.
        with contextlib.suppress(OSError):
            kept.parent.rmdir()


def _replaceable_parts(kept: str, folder: str, paths: Set[str]) -> list[str]:
    """Returns the fewest files and folders that cover the `paths` in `folder`, which is empty or ends with a slash."""
    try:
        entries = list(os.scandir(f"{kept}/{folder}"))
    except PermissionError:
        return []
    parts = []
    whole_entries = 0
    for entry in entries:
        path = folder + entry.name
        if entry.is_dir(follow_symlinks=False):
            inner = _replaceable_parts(kept, f"{path}/", paths)
            parts += inner
            if inner == [f"{path}/"]:
                whole_entries += 1
        elif path in paths:
            parts.append(path)
            whole_entries += 1
    return [folder] if entries and whole_entries == len(entries) else parts


def _discard(workspace: Path, paths: Sequence[str], *, wait: bool) -> None:
    """Moves files and folders to a trash folder, and deletes that, in a detached process unless told to `wait`.

    Nothing ever reads the trash, so an undo cannot race with the deletion. What a kill left there goes too.
    """
    if not paths:
        return
    trash = trash_folder(workspace)
    batch = trash / uuid.uuid4().hex
    batch.mkdir(0o700, parents=True)
    for number, path in enumerate(paths):
        # A file that stays costs only its space.
        with contextlib.suppress(OSError):
            os.rename(path, f"{batch}/{number}")
    subprocess.run(
        ["/bin/sh", "-c", _DELETE_SCRIPT if wait else f"({_DELETE_SCRIPT}) &", "sh", *trash.iterdir()],
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def restore(kept: Path, folder: Path, replacing: Collection[str]) -> None:
    """Moves back whatever has nothing in its way. The files in `replacing` are git's copies, and give way."""
    doomed = {folder / path for path in replacing}

    def move(source: Path, target: Path) -> None:
        if is_folder(source) and not os.access(source, os.W_OK):
            # Only root could move a read-only folder, or anything out of it.
            mode = source.stat().st_mode
            source.chmod(0o700)
            move(source, target)
            if is_folder(target):
                target.chmod(mode)
        elif is_folder(source) and is_folder(target):
            for each in list(source.iterdir()):
                move(each, target / each.name)
            with contextlib.suppress(OSError):
                source.rmdir()
        elif not os.path.lexists(target):
            shutil.move(source, target)
        elif not (is_folder(source) or is_folder(target)) and (target in doomed or _is_same(source, target)):
            target.unlink()
            shutil.move(source, target)

    if kept.is_dir():
        move(kept, folder)


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return filecmp.cmp(one, other, shallow=False)


def delete_old_caches(workspace: Path) -> None:
    """Deletes the installed packages and caches of worktrees that were removed long ago."""
    for record in top(workspace).glob("*"):
        if (record / _THINNED).exists() or time.time() - record.stat().st_mtime < REBUILT_SECONDS:
            continue
        caches = []
        for parent, folders, names in os.walk(record):
            is_inside = len(Path(parent).relative_to(record).parts) > 1
            if is_inside and (Path(parent).name in ARTIFACT_FOLDERS or not set(names).isdisjoint(REBUILT_MARKS)):
                caches.append(parent)
                folders.clear()
        _discard(workspace, caches, wait=False)
        (record / _THINNED).touch()
