"""Sets a damaged state file aside, and recovers what can be read of it."""

import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from claws_tui.config.names import RUNTIME
from claws_tui.state import atomic_io, events
from claws_tui.state.atomic_io import Json
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder

MARK = ".damaged-"

# Each is called with a line about each repair that this process makes. The CLI adds one that prints it.
listeners: list[Callable[[str], None]] = []

_decoder = json.JSONDecoder()
_KEY = re.compile(r'"(\w+)"\s*:\s*')


def set_aside(team: TeamFolder, path: Path, data: bytes, saved: bytes) -> None:
    """Keeps the damaged bytes under a new name, and writes `saved` in their place. The caller holds the file's lock."""
    aside = path.with_name(f"{path.name}{MARK}{time.time_ns() // 1000}")
    atomic_io.write_atomic(aside, data)
    atomic_io.write_atomic(path, saved)
    text = f"found {path.relative_to(team.path)} damaged, kept what could be read, and set it aside as {aside.name}"
    events.record(
        team, RUNTIME, EventKind.STATE_DAMAGED, text, path=str(path.relative_to(team.path)), set_aside_as=aside.name
    )
    for listener in listeners:
        listener(text)


def damaged_files(team: TeamFolder) -> list[Path]:
    return sorted(team.path.rglob(f"*{MARK}*"))


def _value_at(text: str, start: int) -> tuple[Any, int] | None:
    """Returns the JSON value that begins at `start` and the position after it, or None if it is torn."""
    try:
        return _decoder.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def salvage_objects(text: str) -> list[Json]:
    """Returns every whole JSON object in `text`."""
    found = []
    position = 0
    while (start := text.find("{", position)) >= 0:
        if whole := _value_at(text, start):
            value, position = whole
            found.append(value)
        else:
            position = start + 1
    return found


def salvage_fields(text: str) -> Json:
    """Returns every whole field of a torn JSON object. A torn list gives the whole objects in it."""
    found: Json = {}
    position = 0
    while key := _KEY.search(text, position):
        whole = _value_at(text, key.end())
        position = whole[1] if whole else key.end()
        if whole or text[position : position + 1] == "[":
            found.setdefault(key[1], whole[0] if whole else salvage_objects(text[position:]))
    return found
