"""The difference between two trees, file by file and line by line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from claws_tui.repo import git

# Git takes a larger file for binary, and prints none of it.
MAX_FILE = "8m"
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@")
_CHANGES = {"A": "added", "D": "deleted", "R": "renamed"}


class DiffLine(NamedTuple):
    # The line's number before and after; None on the side that lacks it.
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True)
class Hunk:
    heading: str
    lines: tuple[DiffLine, ...]


@dataclass(frozen=True, eq=False)
class FileDiff:
    path: str
    change: str
    renamed_from: str | None
    hunks: tuple[Hunk, ...]
    added: int
    removed: int
    # What the lines do not show, such as that it is binary.
    remarks: tuple[str, ...]


def between(folder: Path, before: str, after: str) -> tuple[FileDiff, ...]:
    """Returns the files that differ between two trees or commits, with renames detected."""
    options = ("-r", "-z", "--raw", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv")
    output = git.run(folder, "-c", f"core.bigFileThreshold={MAX_FILE}", "diff-tree", *options, before, after, "--")
    # Names are taken from the listing, where they are not quoted. The patches follow it in the same order.
    listing, _, patch = output.partition("\0\0")
    fields = iter(git.split(listing))
    patches = iter(f"\n{patch}".split("\ndiff --git ")[1:])
    found = []
    for entry in fields:
        old_mode, new_mode, _, _, status = entry.lstrip(":").split()
        renamed_from = next(fields) if status[0] == "R" else None
        # A file that became a link, or the reverse, has one patch for each.
        parts = [next(patches, "") for _ in range(2 if status == "T" else 1)]
        hunks = tuple(hunk for part in parts for hunk in _hunks(part))
        lines = [line for hunk in hunks for line in hunk.lines]
        added = sum(line.old is None for line in lines)
        removed = sum(line.new is None for line in lines)
        remarks = tuple(_remarks("\n".join(parts), old_mode, new_mode))
        change = _CHANGES.get(status[0], "changed")
        found.append(FileDiff(next(fields), change, renamed_from, hunks, added, removed, remarks))
    return tuple(found)


def _hunks(patch: str) -> Iterator[Hunk]:
    for part in patch.split("\n@@ ")[1:]:
        heading, *texts = f"@@ {part}".split("\n")
        start = _HUNK.match(heading)
        if start is None:
            continue
        old = int(start[1])
        new = int(start[2])
        lines = []
        for text in (text for text in texts if not text.startswith("\\")):
            in_old = not text.startswith("+")
            in_new = not text.startswith("-")
            lines.append(DiffLine(old if in_old else None, new if in_new else None, text[1:]))
            if in_old:
                old += 1
            if in_new:
                new += 1
        yield Hunk(heading, tuple(lines))


def _remarks(patch: str, old_mode: str, new_mode: str) -> Iterator[str]:
    if "\nBinary files " in patch:
        yield "binary, or too large to show"
    if new_mode == "120000":
        yield "a link"
    elif new_mode != old_mode and "100755" in (old_mode, new_mode) and int(new_mode):
        yield "executable" if new_mode == "100755" else "no longer executable"
    if patch.endswith("\n\\ No newline at end of file") and int(new_mode) and new_mode != "120000":
        yield "no newline at the end"
