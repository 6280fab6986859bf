"""An agent's transcript: one JSON entry a line, only ever appended to. docs/state.md lists the entries."""

import time
from collections.abc import Iterator
from pathlib import Path

from claws_tui.state import atomic_io
from claws_tui.state.atomic_io import Json
from claws_tui.state.folder import TeamFolder

ARCHIVED_NAMES = "transcript.jsonl.deleted.*"


def path_of(team: TeamFolder, name: str) -> Path:
    """Returns the path of the transcript, also once it has been archived by renaming."""
    path = team.agent(name) / "transcript.jsonl"
    return path if path.exists() else max(path.parent.glob(ARCHIVED_NAMES), default=path)


def line(kind: str, **fields: object) -> bytes:
    """Returns one line of a transcript, with the present time. `transcript_entries` has the typed form."""
    return atomic_io.dump({"type": kind, "at": round(time.time(), 3), **fields})


def entries(team: TeamFolder, name: str) -> Iterator[Json]:
    """Yields the entries as they are stored, oldest first."""
    return atomic_io.read_lines(path_of(team, name))


def copy_for_fork(team: TeamFolder, source: str, name: str, **fork: object) -> None:
    """Gives `name` the present conversation of `source`, followed by a `fork` entry with the given fields."""
    kept: list[bytes] = []
    for entry in atomic_io.read_lines_backwards(path_of(team, source)):
        kept.append(atomic_io.dump(entry))
        if entry.get("type") == "reset":
            break
    atomic_io.write_atomic(path_of(team, name), b"".join([*reversed(kept), line("fork", **fork)]))


def size_of(team: TeamFolder, name: str) -> int:
    return (atomic_io.version_of(path_of(team, name)) or (0, 0, 0))[2]


def go_back(team: TeamFolder, name: str, position: int, *last: bytes) -> None:
    """Makes the conversation what it was when the transcript had that size, by appending a reset and a copy.

    An external agent's session cannot go back, so it is left out. `last` are further lines.
    """
    path = path_of(team, name)
    kept: list[bytes] = []
    with path.open("rb") as file:
        while file.tell() < position and (stored := file.readline()):
            if stored.startswith(b'{"type": "reset"'):
                kept = []
            if stored.endswith(b"\n") and not stored.startswith(b'{"type": "driver"'):
                kept.append(stored)
    atomic_io.append_lines(path, b"".join([line("reset", cleared=True), *kept, *last]), durable=True)


def text_of(content: object) -> str:
    """Returns the visible text in a message's or a tool result's content."""
    if not isinstance(content, list):
        return str(content or "")
    return "\n".join(block["text"] for block in content if block.get("type") == "text").strip()
