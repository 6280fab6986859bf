"""Finding text in a log of any size. Only pages that may hold it are drawn."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from claws_tui.terminal.ansi import ESCAPE
from claws_tui.terminal.markdown import styled
from claws_tui.terminal.pages import PAGE_BYTES, last_page, read_bytes, read_page

_PAGES_AT_ONCE = 64
_ESCAPE = re.compile(ESCAPE.pattern.encode())


class Hit(NamedTuple):
    page: int
    row: int
    character: int


def pattern_for(text: str) -> re.Pattern[str]:
    """Returns a pattern for `text` taken literally. Case counts only if `text` has a capital."""
    return re.compile(re.escape(text), 0 if text != text.lower() else re.IGNORECASE)


def find(path: Path, text: str, start: Hit, *, older: bool, cancel: threading.Event | None = None) -> Hit | None:
    """Returns the nearest hit before or after `start`, going round at the end of the log."""
    pattern = pattern_for(text)
    pages = range(last_page(path) + 1)
    if older:
        legs = pages[: start.page + 1][::-1], pages[start.page :][::-1]
    else:
        legs = pages[start.page :], pages[: start.page + 1]
    for went_round, leg in enumerate(legs):
        for page in _likely_pages(path, text, leg, cancel or threading.Event()):
            hits = [
                Hit(page, row, found.start())
                for row, line in read_page(path, page).rows.items()
                for found in pattern.finditer(styled(line).text)
            ]
            if not went_round:
                hits = [hit for hit in hits if (hit < start if older else hit > start)]
            if hits:
                return max(hits) if older else min(hits)
    return None


def _normalized(data: bytes) -> str:
    """Returns `data` without what drawing may add, change or remove: escapes, blanks, Markdown's marks, and case."""
    bare = _ESCAPE.sub(b"", data).translate(None, bytes(range(33)) + b"*`#+-")
    return bare.decode("utf-8", "replace").replace("•", "").casefold()


def _likely_pages(path: Path, text: str, pages: range, cancel: threading.Event) -> Iterator[int]:
    """Yields those of `pages` whose bytes may hold `text`, without drawing any."""
    wanted = _normalized(text.encode("utf-8", "replace"))

    def may_hold(first: int, count: int) -> bool:
        # A page ends within the block of the next.
        return not cancel.is_set() and wanted in _normalized(
            read_bytes(path, first * PAGE_BYTES, (count + 1) * PAGE_BYTES)
        )

    for position in range(0, len(pages), _PAGES_AT_ONCE):
        group = pages[position : position + _PAGES_AT_ONCE]
        if may_hold(min(group), len(group)):
            yield from (page for page in group if may_hold(page, 1))
