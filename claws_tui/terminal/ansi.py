"""Separates text from escapes, in place of pyte's own parser, which leaks some as text and raises on others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from claws_tui.terminal.lines import Span, TextStyle, restyled
from claws_tui.text import plain

# No escape runs past the end of its line, so one that is never closed costs that line at most. One that is cut off
# by the end of the file matches as far as it goes, and is hidden until the rest arrives.
ESCAPE = re.compile(
    r"\x1b\[(?P<parameters>[ -?]*)(?P<final>[@-~]?)"
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"
    r"|\x1b(?P<short>[ -/]*[0-~]?)"
)
_TOKEN = re.compile(ESCAPE.pattern + r"|(?P<control>[\r\n\b\t])")
_SHORT = {"M": "A", "7": "s", "8": "u"}
# How far above its first row a page may draw.
MAX_ROWS_ABOVE = 100


class CursorMove(NamedTuple):
    """Anything that moves the cursor or erases: a control character, or the last letter of a CSI sequence."""

    kind: str
    number: int = 0


def read(text: str, style: TextStyle) -> tuple[list[Span | CursorMove], TextStyle]:
    """Returns the spans and moves in `text`, which starts in `style`, and the style at its end."""
    steps: list[Span | CursorMove] = []
    for words, token in _tokens(text):
        if visible := plain(words):
            steps.append((visible, style))
        if token is None:
            break
        if token["final"] == "m":
            style = restyled(style, token["parameters"])
        elif token["final"] and (number := re.fullmatch(r"([0-9]{0,6})(?:;[0-9;]*)?", token["parameters"])):
            steps.append(CursorMove(token["final"], int(number[1] or 0)))
        elif kind := token["control"] or _SHORT.get(token["short"]):
            steps.append(CursorMove(kind))
    return steps, style


def _tokens(text: str) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Yields each escape or control character with the text before it, and then the rest with None."""
    position = 0
    for token in _TOKEN.finditer(text):
        yield text[position : token.start()], token
        position = token.end()
    yield text[position:], None
