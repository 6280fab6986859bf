"""Markdown with YAML front matter, as people really write it."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from claws_tui.config import parsers
from claws_tui.config.field_reader import FieldReader, SourceText, normalize_key
from claws_tui.errors import ClawsError

_OPENING = re.compile(r"\s*+---[ \t]*(?=\n)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""^["']?([A-Za-z_][\w-]*+)["']?[ \t]*+:""", re.MULTILINE)
_PROSE = "description"


def split_front_matter(path: Path, keys: Collection[str]) -> tuple[FieldReader, str]:
    """Returns the front matter and the body. `keys` are what the caller reads; a mistake in another is ignored."""
    text = parsers.read_text(path)
    source = SourceText(str(path), text)
    opening = _OPENING.match(text)
    if not opening:
        return FieldReader({}, source), text.strip()
    # Blank lines stand in for what comes before, so that a message gives the file's own line number.
    above = "\n" * opening[0].count("\n")
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise ClawsError(f"{path}, line {len(above) + 1}: the front matter is never closed. End it with a line of ---.")
    header = above + text[opening.end() : closing.start()]
    try:
        data = parsers.parse_yaml(header, path)
    except parsers.MalformedError:
        data = _key_by_key(header, path, set(map(normalize_key, keys)))
        if not data:
            raise
    if isinstance(data, dict) and any(normalize_key(key) == _PROSE and not isinstance(data[key], str) for key in data):
        # Prose such as `[beta]`, or an indented `Use when: ...`, happens to be YAML for something else.
        data |= _key_by_key(header, path, {_PROSE})
    return FieldReader(data, source, "the front matter"), text[closing.end() :].strip()


def _key_by_key(header: str, path: Path, keys: set[str]) -> dict[str, Any]:
    """Parses each of `keys` on its own, taking the description as plain text where it is not valid YAML.

    Claude Code accepts such a description: one with a colon, or with examples below it.
    """
    starts: list[re.Match[str]] = []
    for found in _KEY.finditer(header):
        in_prose = starts and normalize_key(starts[-1][1]) == _PROSE
        in_example = in_prose and found[1].lower() in ("user", "assistant", "context", "example", "examples")
        if not in_example:
            starts.append(found)
    data: dict[str, Any] = {}
    ends = [*(each.start() for each in starts[1:]), len(header)]
    for start, end in zip(starts, ends, strict=False):
        key = start[1]
        if normalize_key(key) not in keys:
            continue
        above = "\n" * header.count("\n", 0, start.start())
        written = header[start.end() : end].strip()
        if key in data:
            raise ClawsError(f"{path}, line {len(above) + 1}: '{key}' is given twice. Keep one.")
        try:
            entry = parsers.parse_yaml(f"{above}{key}: {header[start.end() : end]}", path)
            is_misread = len(entry) != 1 or (normalize_key(key) == _PROSE and not isinstance(entry[key], str))
            data[key] = written if is_misread else entry[key]
        except parsers.MalformedError:
            # `tools: *` is not valid YAML either, since `*` starts an alias.
            if normalize_key(key) != _PROSE and written != "*":
                raise
            data[key] = written
    return data
