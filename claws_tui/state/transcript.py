"""An agent's transcript: one JSON entry a line, only ever appended to. docs/state.md lists the entries."""

import time
from collections.abc import Iterator
from pathlib import Path

from claws_tui.state import files
from claws_tui.state.files import Json
from claws_tui.state.folder import TeamFolder


def path_of(team: TeamFolder, name: str) -> Path:
    """Where the transcript is, also once it has been archived by renaming."""
    path = team.agent(name) / "transcript.jsonl"
    return path if path.exists() else max(path.parent.glob("transcript.jsonl.deleted.*"), default=path)


def line(kind: str, **fields: object) -> bytes:
    return files.dump({"type": kind, "at": round(time.time(), 3), **fields})


def entries(team: TeamFolder, name: str) -> Iterator[Json]:
    return files.read_lines(path_of(team, name))


def own_entries_backwards(team: TeamFolder, name: str) -> Iterator[Json]:
    """Newest first, stopping short of what a forked sub-agent was given of its parent's."""
    for entry in files.read_lines_backwards(path_of(team, name)):
        if entry.get("type") == "fork":
            return
        yield entry


def text_of(content: object) -> str:
    """The visible text in a message's or a tool result's content."""
    if not isinstance(content, list):
        return str(content or "")
    return "\n".join(block["text"] for block in content if block.get("type") == "text").strip()
