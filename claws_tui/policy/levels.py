"""The classification level of a path: by the settings' globs, and by who wrote it."""

import functools
import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from claws_tui.config.choices import Level
from claws_tui.policy import paths
from claws_tui.state.folder import WORKTREES
from claws_tui.state.taint import Marks, Writer

GIT = ".git"
# A folder with more new files than this, and no old one, is marked whole.
MANY_FILES = 50
# What in git's folder holds content or words. The index is rewritten by commands that only look.
_GIT_CONTENT = ("objects", "refs", "logs", "packed-refs", "COMMIT_EDITMSG")


@functools.lru_cache(maxsize=256)
def glob_matcher(*globs: str) -> Callable[[str], object]:
    """Globs as .gitignore has them, for a path from the top of a checkout. A folder's path ends in a slash."""
    from pathspec import PathSpec

    patterns = PathSpec.from_lines("gitignore", [re.sub(r"^\./", "/", each) for each in globs]).patterns
    sources = [each.regex.pattern for each in patterns if each.include and each.regex]
    return re.compile("|".join(f"(?:{re.sub(r'[(][?]P<[a-z_]+>', '(?:', each)})" for each in sources) or "(?!)").search


def _elsewhere(workspace: Path, written: str) -> Iterator[Path]:
    """What a glob names that a path from the top would not match: behind a link, or outside the workspace."""
    expanded = os.path.expanduser(written)
    pattern = re.sub(r"^(?:\.?/|\*\*/)+|(?:/|/\*\*)+$", "", expanded)
    first, _, rest = pattern.partition("/")
    # `/data/x` starts from the top of the workspace, unless only the system has a `/data`.
    only_outside = expanded.startswith("/") and rest and not os.path.lexists(workspace / first)
    top = Path("/") if written.startswith(("~", "//")) or only_outside else workspace
    for name in glob.glob(pattern, root_dir=top, include_hidden=True):
        if (path := paths.real(top / name)) != workspace / name and not workspace.is_relative_to(path):
            yield path


class Levels:
    def __init__(self, workspace: Path, globs: Mapping[str, Level], marks: Marks, kept: Path) -> None:
        """`kept` holds what is left of removed worktrees, each two folders down."""
        self._workspace, self._marks, self._kept = workspace, marks, kept
        inside = {os.path.expanduser(each).removeprefix(str(workspace)): level for each, level in globs.items()}
        self._named, self._outside = dict(marks.paths), dict[Path, Level]()
        for written, level in sorted(globs.items(), key=lambda item: item[1].rank):
            for path in _elsewhere(workspace, written):
                if (found := paths.split(workspace, path)) is None:
                    self._outside[path] = level
                elif level.rank > self._named.get(found[1], Level.PUBLIC).rank:
                    self._named[found[1]] = level
        self._matchers = [
            (level, glob_matcher(*chosen))
            for level in reversed(Level)
            if (chosen := [each for each, given in inside.items() if given is level])
        ]

    def of_name(self, name: str) -> Level:
        """`name` is a path from the top of a checkout. Where several rules cover it, the highest wins."""
        level = next((level for level, matches in self._matchers if matches(name)), Level.PUBLIC)
        name = name.rstrip("/")
        while name and self._named:
            if (mark := self._named.get(name)) and mark.rank > level.rank:
                level = mark
            name = name.rpartition("/")[0]
        return level

    def of(self, path: Path) -> Level:
        if path.is_relative_to(self._kept):
            return self.of_name("/".join(path.relative_to(self._kept).parts[2:]) + "/" * path.is_dir())
        if (found := paths.split(self._workspace, path)) is None:
            given = (level for place, level in self._outside.items() if path.is_relative_to(place))
            return max(given, key=lambda level: level.rank, default=Level.PUBLIC)
        top, name = found
        levels = [self.of_name(name + "/" * path.is_dir())]
        levels += [
            writer.level
            for writer in self._marks.writers.values()
            if top in reach_of(self._workspace, writer) and path.is_file() and path.stat().st_ctime >= writer.since
        ]
        return max(levels, key=lambda level: level.rank)

    def above(self, level: Level) -> dict[Path, Level]:
        """Every file above `level`, in any checkout or outside. A folder stands for its files where all are."""
        tops = [*checkouts(self._workspace), *self._kept.glob("*/*")]
        outside = {path: own for path, own in self._outside.items() if own.rank > level.rank}
        return outside | dict(each for top in tops for each in self._above(level, top, ""))

    def _above(self, level: Level, folder: Path, prefix: str) -> Iterator[tuple[Path, Level]]:
        for entry in _entries(folder, prefix):
            is_folder = entry.is_dir(follow_symlinks=False)
            own = self.of_name(name := prefix + entry.name + "/" * is_folder)
            if is_above := own.rank > level.rank:
                yield Path(entry.path), own
            level_below = own if is_above else level
            if is_folder and level_below is not Level.RESTRICTED:
                yield from self._above(level_below, Path(entry.path), name)


def _entries(folder: Path, prefix: str) -> list[os.DirEntry[str]]:
    skipped = () if prefix else (GIT, WORKTREES, paths.STATE)
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if entry.name not in skipped and not entry.is_symlink()]
    except OSError:
        return []


def checkouts(workspace: Path) -> list[Path]:
    return [workspace, *(Path(entry.path) for entry in _entries(workspace / WORKTREES, "/") if entry.is_dir())]


def identity_of(path: Path) -> tuple[int, int] | None:
    """What a rename leaves as it was. A deleted file's inode is soon used again, so its time counts too."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ino, 0 if path.is_dir() else status.st_mtime_ns


def names_under(folder: Path, prefix: str = "") -> Iterator[str]:
    for entry in _entries(folder, prefix):
        yield prefix + entry.name
        if entry.is_dir():
            yield from names_under(Path(entry.path), f"{prefix}{entry.name}/")


def reach_of(workspace: Path, writer: Writer) -> list[Path]:
    return [workspace, *([workspace / writer.worktree] if writer.worktree else [])]


def changed_since(folder: Path, since: float, prefix: str = "") -> tuple[list[str], int, bool]:
    """The names of what was written under `folder`, how many files that is, and whether it is all of them."""
    names, files, whole = [], 0, True
    for entry in _entries(folder, prefix):
        name = prefix + entry.name
        if entry.is_dir():
            inner, number, is_new = changed_since(Path(entry.path), since, f"{name}/")
            names += [name] if is_new and number > MANY_FILES else inner
        else:
            number = is_new = _is_new(entry.path, since)
            names += [name] * is_new
        files, whole = files + number, whole and is_new
    return names, files, whole


def _is_new(path: str | Path, since: float) -> bool:
    try:
        return os.stat(path).st_ctime >= since
    except OSError:
        return False


def git_changed_since(git_folder: Path, since: float) -> bool:
    parts = [git_folder / name for name in _GIT_CONTENT]
    return any(changed_since(part, since, "/")[0] if part.is_dir() else _is_new(part, since) for part in parts)
