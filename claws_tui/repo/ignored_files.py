"""Copies files that git ignores, such as .env, from the workspace into a worktree."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from claws_tui.config.parsers import read_text
from claws_tui.repo import git
from claws_tui.state.folder import WORKTREES

INCLUDE_FILE = ".worktreeinclude"
_NEVER_COPIED = (".git", WORKTREES, ".thclaws/state")


def matching_globs(source: Path, patterns: Iterable[str]) -> list[str]:
    """Returns the untracked files that `patterns` match, or that are in a folder which they match."""
    found = (
        os.path.normpath(match)
        for pattern in patterns
        for match in glob.glob(pattern.lstrip("/"), root_dir=source, recursive=True, include_hidden=True)
    )
    matches = set(filter(_may_copy, found))
    if not matches:
        return []
    folders = {path for path in matches if (source / path).is_dir() and not (source / path).is_symlink()}
    untracked = matches - folders - set(git.tracked_files(source))
    # A folder inside another that matched is listed with that one.
    outermost = [path for path in folders if os.path.dirname(path) not in folders]
    if outermost:
        untracked.update(_untracked(source, "--", *outermost))
    return sorted(untracked)


def matching_include_file(source: Path) -> list[str]:
    """Returns the untracked files that .worktreeinclude names. It has the syntax of .gitignore."""
    if not (source / INCLUDE_FILE).is_file():
        return []
    # git reads the patterns itself, but knows no encoding other than UTF-8.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as patterns:
        patterns.write(read_text(source / INCLUDE_FILE))
        patterns.flush()
        return _untracked(source, "--ignored", f"--exclude-from={patterns.name}")


def _untracked(source: Path, *arguments: str) -> list[str]:
    listed = git.split(git.run(source, "--literal-pathspecs", "ls-files", "-z", "--others", *arguments))
    # A link to a folder is listed as a file, and a nested repository as a folder.
    return [path for path in listed if not path.endswith("/") and _may_copy(path)]


def _may_copy(path: str) -> bool:
    is_inside = Path(path).parts[:1] not in ((), ("..",))
    return is_inside and not any(map(Path(path).is_relative_to, _NEVER_COPIED))


def copy(source: Path, folder: Path, paths: Sequence[str]) -> list[str]:
    """Copies those of `paths` that git ignores in `folder`, unless it has a newer one. Returns all that it ignores."""
    if not paths:
        return []
    ignored = git.split(git.run_unchecked(folder, "check-ignore", "-z", "--stdin", stdin=git.joined(paths)).out)
    for path in ignored:
        _copy_file(source / path, folder / path, folder)
    return ignored


def _copy_file(source: Path, target: Path, top: Path) -> None:
    if not target.parent.resolve().is_relative_to(top.resolve()):
        return
    if os.path.lexists(target):
        if target.lstat().st_mtime_ns >= source.lstat().st_mtime_ns:
            return
        target.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    workspace = top.parent.parent
    if source.is_symlink() and source.is_file() and not source.resolve().is_relative_to(workspace):
        # A relative link out of the workspace would point elsewhere from a worktree.
        target.symlink_to(source.resolve())
    else:
        shutil.copy2(source, target, follow_symlinks=False)
