"""Setting a damaged state file aside, and saving what can be saved of it."""

import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from claws_tui.config.names import RUNTIME
from claws_tui.state import events, files
from claws_tui.state.events import EventKind
from claws_tui.state.files import Json
from claws_tui.state.folder import TeamFolder

MARK = ".damaged-"

# Told of each repair that this process makes. A command adds one that prints.
listeners: list[Callable[[str], None]] = []

_decoder = json.JSONDecoder()
_KEY = re.compile(r'"(\w+)"\s*:\s*')


def set_aside(team: TeamFolder, path: Path, data: bytes, saved: bytes) -> None:
    """Keep the damaged bytes under a new name and put `saved` in their place. The caller holds the file's lock."""
    aside = path.with_name(f"{path.name}{MARK}{time.time_ns() // 1000}")
    files.write_atomic(aside, data)
    files.write_atomic(path, saved)
    text = f"found {path.relative_to(team.path)} damaged, kept what could be read, and set it aside as {aside.name}"
    events.record(
        team, RUNTIME, EventKind.STATE_DAMAGED, text, path=str(path.relative_to(team.path)), set_aside_as=aside.name
    )
    for listener in listeners:
        listener(text)


def damaged_files(team: TeamFolder) -> list[Path]:
    return sorted(team.path.rglob(f"*{MARK}*"))


def _value_at(text: str, start: int) -> tuple[Any, int] | None:
    try:
        return _decoder.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def salvage_objects(text: str) -> list[Json]:
    """Every whole JSON object in `text`."""
    found, position = [], 0
    while (start := text.find("{", position)) >= 0:
        whole = _value_at(text, start)
        position = whole[1] if whole else start + 1
        found += [whole[0]] if whole else []
    return found


def salvage_fields(text: str) -> Json:
    """Every whole field of a torn JSON object. Of a torn list, the whole objects in it."""
    found: Json = {}
    position = 0
    while key := _KEY.search(text, position):
        whole = _value_at(text, key.end())
        position = whole[1] if whole else key.end()
        if whole or text[position : position + 1] == "[":
            found.setdefault(key[1], whole[0] if whole else salvage_objects(text[position:]))
    return found
