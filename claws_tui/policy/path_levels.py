"""The classification level of a path: by the settings' globs, and by who wrote it."""

import functools
import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from claws_tui.config.enums import Level
from claws_tui.policy import paths
from claws_tui.state.folder import WORKTREES
from claws_tui.state.goals import GOAL_WORKTREE
from claws_tui.state.levels import FileLevels, Writer

GIT = ".git"
# A folder with more new files than this, and no old one, is marked whole.
MANY_FILES = 50
# What in git's folder holds file content or commit messages. The index is rewritten by commands that only look.
_GIT_CONTENT = ("objects", "refs", "logs", "packed-refs", "COMMIT_EDITMSG")
_NEVER = "(?!)"


@functools.lru_cache(maxsize=256)
def glob_matcher(*globs: str) -> Callable[[str], object]:
    """Returns a function that tests a path against `globs`, which are as in .gitignore.

    The path is from the top of a checkout, and a folder's ends in a slash.
    """
    from pathspec import PathSpec

    patterns = PathSpec.from_lines("gitignore", [re.sub(r"^\./", "/", each) for each in globs]).patterns
    sources = [each.regex.pattern for each in patterns if each.include and each.regex]
    # The patterns are joined into one, in which a group's name may not occur twice.
    unnamed = [re.sub(r"\(\?P<[a-z_]+>", "(?:", source) for source in sources]
    return re.compile("|".join(f"(?:{source})" for source in unnamed) or _NEVER).search


def _indirect_matches(workspace: Path, written: str) -> Iterator[Path]:
    """Yields the real paths that a glob names behind a link or outside the workspace, where no name would match."""
    expanded = os.path.expanduser(written)
    pattern = re.sub(r"^(?:\.?/|\*\*/)+|(?:/|/\*\*)+$", "", expanded)
    first, _, rest = pattern.partition("/")
    # `/data/x` starts from the top of the workspace, unless only the system has a `/data`.
    only_outside = expanded.startswith("/") and rest and not os.path.lexists(workspace / first)
    top = Path("/") if written.startswith(("~", "//")) or only_outside else workspace
    for name in glob.glob(pattern, root_dir=top, include_hidden=True):
        path = paths.real(top / name)
        if path != workspace / name and not workspace.is_relative_to(path):
            yield path


class Levels:
    """Looks up the classification level of paths."""

    def __init__(self, workspace: Path, globs: Mapping[str, Level], marks: FileLevels, kept: Path) -> None:
        """`kept` holds what is left of removed worktrees, each two folders down."""
        self._workspace = workspace
        self._marks = marks
        self._backups = kept
        inside = {os.path.expanduser(each).removeprefix(str(workspace)): level for each, level in globs.items()}
        # The levels of single files and folders: by their names in a checkout, or by their paths outside.
        self._named = dict(marks.paths)
        self._outside: dict[Path, Level] = {}
        for written, level in sorted(globs.items(), key=lambda item: item[1].rank):
            for path in _indirect_matches(workspace, written):
                found = paths.split(workspace, path)
                if found is None:
                    self._outside[path] = level
                elif level.rank > self._named.get(found[1], Level.PUBLIC).rank:
                    self._named[found[1]] = level
        # Highest level first.
        self._matchers = []
        for level in reversed(Level):
            if chosen := [each for each, given in inside.items() if given is level]:
                self._matchers.append((level, glob_matcher(*chosen)))

    def of_name(self, name: str) -> Level:
        """Returns the level of `name`, a path from the top of a checkout. Of several rules, the highest wins."""
        level = next((level for level, matches in self._matchers if matches(name)), Level.PUBLIC)
        name = name.rstrip("/")
        while name and self._named:
            if (mark := self._named.get(name)) and mark.rank > level.rank:
                level = mark
            name = name.rpartition("/")[0]
        return level

    def of(self, path: Path) -> Level:
        """Returns the level of a real path, counting a classified agent that may be writing it now."""
        if path.is_relative_to(self._backups):
            name = "/".join(path.relative_to(self._backups).parts[2:])
            return self.of_name(_glob_name(name, path.is_dir()))
        found = paths.split(self._workspace, path)
        if found is None:
            given = (level for place, level in self._outside.items() if path.is_relative_to(place))
            return max(given, key=lambda level: level.rank, default=Level.PUBLIC)
        top, name = found
        levels = [self.of_name(_glob_name(name, path.is_dir()))]
        levels += [
            writer.level
            for writer in self._marks.writers.values()
            if top in writable_checkouts(self._workspace, writer)
            and path.is_file()
            and path.stat().st_ctime >= writer.since
        ]
        return max(levels, key=lambda level: level.rank)

    def above(self, level: Level) -> dict[Path, Level]:
        """Returns every file above `level`, in any checkout or outside. A folder stands for its files where all are."""
        tops = [*checkouts(self._workspace), *self._backups.glob("*/*")]
        outside = {path: own for path, own in self._outside.items() if own.rank > level.rank}
        return outside | dict(each for top in tops for each in self._above(level, top, ""))

    def _above(self, level: Level, folder: Path, prefix: str) -> Iterator[tuple[Path, Level]]:
        for entry in _entries(folder, prefix):
            is_folder = entry.is_dir(follow_symlinks=False)
            name = _glob_name(prefix + entry.name, is_folder)
            own = self.of_name(name)
            level_below = level
            if own.rank > level.rank:
                yield Path(entry.path), own
                level_below = own
            if is_folder and level_below is not Level.RESTRICTED:
                yield from self._above(level_below, Path(entry.path), name)


def _glob_name(name: str, is_folder: bool) -> str:
    """Returns `name` as globs match it: a folder's ends in a slash."""
    return f"{name}/" if is_folder else name


def _entries(folder: Path, prefix: str) -> list[os.DirEntry[str]]:
    """Returns the entries of `folder`, less links. An empty `prefix` means a checkout's top, which has more to skip."""
    skipped = () if prefix else (GIT, WORKTREES, paths.STATE)
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if entry.name not in skipped and not entry.is_symlink()]
    except OSError:
        # The folder has gone, or is closed to the user and so to the user's agents too.
        return []


def checkouts(workspace: Path) -> list[Path]:
    """Returns the workspace and each of its worktrees."""
    return [workspace, *(Path(entry.path) for entry in _entries(workspace / WORKTREES, "/") if entry.is_dir())]


def identity_of(path: Path) -> tuple[int, int] | None:
    """Returns what identifies a file across a rename. A deleted file's inode is soon reused, so its time counts too."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ino, 0 if path.is_dir() else status.st_mtime_ns


def names_under(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yields the name of every file and folder under `folder`."""
    for entry in _entries(folder, prefix):
        yield prefix + entry.name
        if entry.is_dir():
            yield from names_under(Path(entry.path), f"{prefix}{entry.name}/")


def writable_checkouts(workspace: Path, writer: Writer) -> list[Path]:
    """Returns the checkouts that `writer` can write to."""
    shared_trees = [workspace, *(workspace / WORKTREES).glob(f"{GOAL_WORKTREE}*")]
    return list(dict.fromkeys([*shared_trees, workspace / (writer.worktree or "")]))


def changed_since(folder: Path, since: float, prefix: str = "") -> tuple[list[str], int, bool]:
    """Returns the names of what was written under `folder`, how many files that is, and whether it is all of them."""
    names: list[str] = []
    files = 0
    all_new = True
    for entry in _entries(folder, prefix):
        name = prefix + entry.name
        if entry.is_dir():
            inner_names, inner_files, is_new = changed_since(Path(entry.path), since, f"{name}/")
            names += [name] if is_new and inner_files > MANY_FILES else inner_names
            files += inner_files
        else:
            is_new = _is_new(entry.path, since)
            if is_new:
                names.append(name)
                files += 1
        all_new = all_new and is_new
    return names, files, all_new


def _is_new(path: str | Path, since: float) -> bool:
    try:
        return os.stat(path).st_ctime >= since
    except OSError:
        return False


def git_changed_since(git_folder: Path, since: float) -> bool:
    """Returns whether a commit, a ref or an object was written in `git_folder` since the given time."""
    parts = [git_folder / name for name in _GIT_CONTENT]
    return any(changed_since(part, since, "/")[0] if part.is_dir() else _is_new(part, since) for part in parts)
