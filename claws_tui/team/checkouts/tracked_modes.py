"""The modes of a checkout's tracked files, of which git keeps only whether the owner may run them."""

import fnmatch
import glob
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from claws_tui.policy.shell.argv import Pattern, Step, is_known, path_from
from claws_tui.repo import git

# How many files are looked at for one command.
MAX_FILES = 2000


def in_reach(top: Path, steps: Sequence[Step]) -> Sequence[str]:
    """Returns the tracked files to look at: in a large checkout, only those that a glob or a named folder covers."""
    files = git.tracked_files(top)
    if len(files) <= MAX_FILES:
        return files
    found = (path for pattern in dict.fromkeys(_patterns(top, steps)) for path in fnmatch.filter(files, pattern))
    return list(dict.fromkeys(found))[:MAX_FILES]


def _patterns(top: Path, steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        for word in step.arguments:
            path = path_from(step.folder, word)
            if not (is_known(path) and Path(path).is_relative_to(top)):
                continue
            inner = os.path.relpath(path, top)
            if isinstance(word, Pattern):
                pattern = inner.replace("[^", "[!")
                yield from (pattern, f"{pattern}/*")
            elif os.path.isdir(path):
                yield "*" if inner == "." else f"{glob.escape(inner)}/*"


def read(folder: Path, paths: Iterable[str]) -> dict[str, int]:
    """Returns the mode of each that is a regular file."""
    modes = {}
    top = f"{folder}/"
    for path in paths:
        try:
            mode = os.lstat(top + path).st_mode
        except OSError:
            continue
        if stat.S_ISREG(mode):
            modes[path] = mode
    return modes
