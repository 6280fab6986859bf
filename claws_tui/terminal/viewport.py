"""What a pane shows of a log: its end, or the place that the reader has scrolled to."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from claws_tui.terminal.escapes import REACH
from claws_tui.terminal.identity import RotationDetector
from claws_tui.terminal.lines import Line
from claws_tui.terminal.markdown import styled
from claws_tui.terminal.pages import last_page
from claws_tui.terminal.search import Hit
from claws_tui.terminal.sheet import Mark, Sheet
from claws_tui.terminal.wrapping import Piece, wrap

# Further behind than this, it is cheaper to open the log again at its end than to read on.
_CATCH_UP_PAGES = 4
_LOOK_BACK_PAGES = 8
COPY_LIMIT = 500_000


class Place(NamedTuple):
    """A character of a row of the sheet. It stays the same character at any width."""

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
        self.sheet = Sheet(path)
        self.width, self.height = 80, 24
        # None while following the end.
        self.top: Place | None = None

    @property
    def following(self) -> bool:
        return self.top is None

    def line(self, row: int) -> Line:
        return styled(self.sheet[row])

    def update(self) -> bool:
        """Take in what has been written. True if the log was truncated or replaced, so that no place in it holds."""
        sheet = self.sheet
        sheet.renew_allowance()
        if replaced := self._rotation.was_replaced():
            self.top = None
        if replaced or (self.following and sheet.pages_behind() > _CATCH_UP_PAGES):
            sheet.open_at(Mark(last_page(sheet.path), 0))
        else:
            sheet.reread_end()
        return replaced

    def rows(self) -> list[Shown]:
        self.sheet.renew_allowance()
        self.sheet.trim(self.top.row if self.top else self.sheet.cursor)
        if self.top:
            return list(itertools.islice(self._from(self.top), self.height))
        while self.sheet.read_on():
            pass
        # A page that ends with the cursor moved up has drawn below where the next one starts.
        self.sheet.reach(self.sheet.cursor - self.height - REACH, _LOOK_BACK_PAGES)
        return list(itertools.islice(self._before(Place(self.sheet.bottom)), self.height))[::-1]

    def follow(self) -> None:
        self.top = None
        self.update()

    def scroll(self, rows: int, *, may_follow: bool = True) -> None:
        """Down, or up if `rows` is negative. Scrolling down to the end follows it again."""
        if not (shown := self.rows()):
            return
        if rows < 0:
            if above := list(itertools.islice(self._before(shown[0].place), -rows)):
                self.top = above[-1].place
        elif self.top:
            ahead = list(itertools.islice(self._from(self.top), rows + self.height + 1))
            self.top = ahead[max(0, min(rows, len(ahead) - self.height))].place
            if may_follow and self.sheet.at_end and len(ahead) <= rows + self.height:
                self.top = None

    def go_to_start(self) -> None:
        self.sheet.open_at(Mark(0, 0))
        self.top = Place(0)

    def go_to(self, hit: Hit) -> Place:
        """Bring it on screen, with some of what led up to it. Rows are numbered afresh."""
        self.sheet.open_at(Mark(hit.page, 0))
        self.top = place = Place(max(hit.row, 0), hit.character)
        below = len(self.rows())
        self.scroll(-max(self.height // 2, self.height - below))
        return place

    def hit_at(self, place: Place) -> Hit:
        mark = self.sheet.mark_near(place.row)
        return Hit(mark.page, place.row - mark.row, place.character)

    def reveal(self, row: int) -> None:
        """Scroll as little as shows the row."""
        shown = self.rows()
        if shown and Place(row) < shown[0].place:
            self.top = Place(row)
        elif shown and row >= shown[-1].row:
            tail = list(itertools.islice(self._before(Place(row + 1)), self.height))
            self.top = max(shown[0].place, tail[-1].place) if tail else self.top

    def text_between(self, start: Place, end: Place) -> str:
        """As it was written, not as it is wrapped; and no more than COPY_LIMIT characters."""
        pieces, size = [], 0
        for row in range(start.row, end.row + 1):
            self.sheet.renew_allowance()
            self.sheet.reach(row)
            line = self.line(row)
            text = line.text[start.character if row == start.row else 0 : end.character if row == end.row else None]
            pieces.append(text if line.continues or row == end.row else text + "\n")
            if (size := size + len(pieces[-1])) > COPY_LIMIT:
                break
        return "".join(pieces)[:COPY_LIMIT]

    def _pieces(self, row: int) -> list[Shown]:
        line = self.line(row)
        return [Shown(row, line, piece) for piece in wrap(line.text, max(2, self.width))]

    def _from(self, place: Place) -> Iterator[Shown]:
        """The screen row that holds `place`, and those below."""
        row, character = place
        while self.sheet.reach(row):
            pieces = self._pieces(row)
            yield from pieces[sum(shown.piece.start <= character for shown in pieces) - 1 :]
            row, character = row + 1, 0

    def _before(self, place: Place) -> Iterator[Shown]:
        """The screen rows above the one that starts at `place`, nearest first."""
        row, character = place if place.character else (place.row - 1, sys.maxsize)
        while self.sheet.reach(row):
            yield from (shown for shown in reversed(self._pieces(row)) if shown.piece.start < character)
            row, character = row - 1, sys.maxsize
