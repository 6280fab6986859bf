"""What a pane shows of a log: its end, or the place that the reader has scrolled to."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from claws_tui.terminal.ansi import MAX_ROWS_ABOVE
from claws_tui.terminal.buffer import LogBuffer, PageMark
from claws_tui.terminal.lines import Line
from claws_tui.terminal.markdown import styled
from claws_tui.terminal.pages import last_page
from claws_tui.terminal.rotation import RotationDetector
from claws_tui.terminal.search import Hit
from claws_tui.terminal.wrapping import Piece, wrap

# Further behind than this, it is cheaper to open the log again at its end than to read on.
_CATCH_UP_PAGES = 4
_LOOK_BACK_PAGES = 8
COPY_LIMIT = 500_000


class Place(NamedTuple):
    """A character of a row of the buffer. It stays the same character at any width."""

    row: int
    character: int = 0


class Shown(NamedTuple):
    """One row of the screen."""

    row: int
    line: Line
    piece: Piece

    @property
    def place(self) -> Place:
        return Place(self.row, self.piece.start)


class Viewport:
    def __init__(self, path: Path) -> None:
        self._rotation = RotationDetector(path)
        self.buffer = LogBuffer(path)
        self.width = 80
        self.height = 24
        # None while following the end.
        self.top: Place | None = None

    @property
    def following(self) -> bool:
        return self.top is None

    def line(self, row: int) -> Line:
        return styled(self.buffer[row])

    def update(self) -> bool:
        """Reads what has been written. Returns True if the log was truncated or replaced, which voids every place."""
        buffer = self.buffer
        buffer.renew_allowance()
        replaced = self._rotation.was_replaced()
        if replaced:
            self.top = None
        if replaced or (self.following and buffer.pages_behind() > _CATCH_UP_PAGES):
            buffer.open_at(PageMark(last_page(buffer.path), 0))
        else:
            buffer.reread_end()
        return replaced

    def rows(self) -> list[Shown]:
        """Returns the rows to show, from the top of the pane down."""
        self.buffer.renew_allowance()
        self.buffer.trim(self.top.row if self.top else self.buffer.cursor)
        if self.top:
            return list(itertools.islice(self._rows_from(self.top), self.height))
        while self.buffer.read_next_page():
            pass
        # A page that ends with the cursor moved up has drawn below where the next one starts.
        self.buffer.reach(self.buffer.cursor - self.height - MAX_ROWS_ABOVE, _LOOK_BACK_PAGES)
        return list(itertools.islice(self._rows_before(Place(self.buffer.bottom)), self.height))[::-1]

    def follow(self) -> None:
        self.top = None
        self.update()

    def scroll(self, rows: int, *, may_follow: bool = True) -> None:
        """Scrolls down, or up if `rows` is negative. Scrolling down to the end follows the log again."""
        shown = self.rows()
        if not shown:
            return
        if rows < 0:
            if above := list(itertools.islice(self._rows_before(shown[0].place), -rows)):
                self.top = above[-1].place
        elif self.top:
            ahead = list(itertools.islice(self._rows_from(self.top), rows + self.height + 1))
            self.top = ahead[max(0, min(rows, len(ahead) - self.height))].place
            if may_follow and self.buffer.at_end and len(ahead) <= rows + self.height:
                self.top = None

    def go_to_start(self) -> None:
        self.buffer.open_at(PageMark(0, 0))
        self.top = Place(0)

    def go_to(self, hit: Hit) -> Place:
        """Brings `hit` on screen, with some of what led up to it, and returns its place. Rows are numbered afresh."""
        self.buffer.open_at(PageMark(hit.page, 0))
        place = Place(max(hit.row, 0), hit.character)
        self.top = place
        below = len(self.rows())
        self.scroll(-max(self.height // 2, self.height - below))
        return place

    def hit_at(self, place: Place) -> Hit:
        mark = self.buffer.mark_near(place.row)
        return Hit(mark.page, place.row - mark.row, place.character)

    def reveal(self, row: int) -> None:
        """Scrolls as little as is needed to show `row`."""
        shown = self.rows()
        if shown and Place(row) < shown[0].place:
            self.top = Place(row)
        elif shown and row >= shown[-1].row:
            tail = list(itertools.islice(self._rows_before(Place(row + 1)), self.height))
            if tail:
                self.top = max(shown[0].place, tail[-1].place)

    def text_between(self, start: Place, end: Place) -> str:
        """Returns the text as it was written, not as it is wrapped, cut to COPY_LIMIT characters."""
        pieces = []
        size = 0
        for row in range(start.row, end.row + 1):
            self.buffer.renew_allowance()
            self.buffer.reach(row)
            line = self.line(row)
            first = start.character if row == start.row else 0
            last = end.character if row == end.row else None
            text = line.text[first:last]
            pieces.append(text if line.continues or row == end.row else text + "\n")
            size += len(pieces[-1])
            if size > COPY_LIMIT:
                break
        return "".join(pieces)[:COPY_LIMIT]

    def _pieces(self, row: int) -> list[Shown]:
        line = self.line(row)
        return [Shown(row, line, piece) for piece in wrap(line.text, max(2, self.width))]

    def _rows_from(self, place: Place) -> Iterator[Shown]:
        """Yields the screen row that holds `place`, and those below."""
        row, character = place
        while self.buffer.reach(row):
            pieces = self._pieces(row)
            first = sum(shown.piece.start <= character for shown in pieces) - 1
            yield from pieces[first:]
            row += 1
            character = 0

    def _rows_before(self, place: Place) -> Iterator[Shown]:
        """Yields the screen rows above the one that starts at `place`, nearest first."""
        row, character = place if place.character else (place.row - 1, sys.maxsize)
        while self.buffer.reach(row):
            yield from (shown for shown in reversed(self._pieces(row)) if shown.piece.start < character)
            row -= 1
            character = sys.maxsize
