"""pyte, for the lines of a log that move the cursor or erase: progress bars, spinners and overstrike."""

from collections.abc import Iterable
from typing import Any

import pyte
from rich.cells import split_graphemes

from claws_tui.terminal.ansi import MAX_ROWS_ABOVE, CursorMove
from claws_tui.terminal.lines import BLANK, PLAIN, Line, Span, line_of

# Wider and taller than a page can fill, so that pyte never wraps or scrolls. Its buffer is sparse.
_SIZE = 20_000
# How far a move can take the cursor past what is written, so that a few bytes cannot make a huge line.
_MAX_MOVE = 200
_SPACE: Span = (" ", PLAIN)


class LogScreen(pyte.Screen):
    """A screen with no edges. A cell holds a whole grapheme and its style; the right half of a wide one is empty."""

    def __init__(self) -> None:
        super().__init__(1, 1)
        self.columns = _SIZE
        self.lines = _SIZE
        self.cursor.y = MAX_ROWS_ABOVE
        self._deepest = MAX_ROWS_ABOVE
        self._saved = (0, MAX_ROWS_ABOVE)

    @property
    def row(self) -> int:
        return self.cursor.y - MAX_ROWS_ABOVE

    @property
    def _cells(self) -> Any:
        return self.buffer[self.cursor.y]

    def play(self, steps: Iterable[Span | CursorMove]) -> None:
        for step in steps:
            if isinstance(step, CursorMove):
                self._move(*step)
            else:
                self._write(*step)

    def _write(self, text: str, style: Any) -> None:
        """Writes `text` at the cursor. pyte's own `draw` drops the rest of the text at most characters of no width."""
        cells = self._cells
        x = self.cursor.x
        if text.isascii():
            graphemes = [(character, 1) for character in text]
        else:
            graphemes = [(text[start:end], width) for start, end, width in split_graphemes(text)[0]]
        for grapheme, width in graphemes:
            if width == 0:
                before = x - 2 if cells.get(x - 1, _SPACE)[0] == "" else x - 1
                base, base_style = cells.get(before, ("", style))
                cells[before] = (base + grapheme, base_style)
                continue
            self._clear(x, x + width)
            cells[x] = (grapheme, style)
            if width > 1:
                cells[x + 1] = ("", style)
            x += width
        self.cursor.x = x

    def _clear(self, start: int, end: int) -> None:
        """Erases the columns from `start` to `end`, and the other half of a wide character that is cut."""
        cells = self._cells
        if cells.get(start, _SPACE)[0] == "":
            start -= 1
        if cells.get(end, _SPACE)[0] == "":
            end += 1
        # A long range is mostly empty, so the cells that exist are searched instead.
        columns = range(start, end) if end - start < 8 else [x for x in cells if start <= x < end]
        for x in columns:
            cells.pop(x, None)

    def _move(self, kind: str, number: int) -> None:
        """Moves the cursor or erases. Whole-screen moves and clears are ignored, or a log would lose history."""
        x = self.cursor.x
        count = min(number or 1, _MAX_MOVE)
        match kind:
            case "\n":
                self.cursor_down1()
                self._deepest = max(self._deepest, self.cursor.y)
            case "\r":
                self.carriage_return()
            case "\t":
                self.cursor_forward(8 - x % 8)
            case "\b" | "D":
                self.cursor_back(count)
            case "A":
                self.cursor_up(count)
            case "F":
                self.cursor_up1(count)
            case "B" | "E":
                count = min(count, max(0, max(self._deepest, 2 * MAX_ROWS_ABOVE) - self.cursor.y))
                self.cursor.y += count
                if kind == "E":
                    self.cursor.x = 0
            case "C" if x < 5 * _MAX_MOVE:
                self.cursor_forward(count)
            case "G":
                self.cursor_to_column(count)
            case "K" if number < 3:
                self._clear(x if number == 0 else -1, x + 1 if number == 1 else _SIZE * 8)
            case "X":
                self._clear(x, x + count)
            case "J" if number == 0:
                self._clear(x, _SIZE * 8)
                for y in range(self.cursor.y + 1, min(self._deepest, self.cursor.y + MAX_ROWS_ABOVE) + 1):
                    self.buffer[y].clear()
            case "s":
                self._saved = (x, self.cursor.y)
            case "u":
                self.cursor.x, self.cursor.y = self._saved

    def rows(self) -> dict[int, Line]:
        """Returns the rows that were drawn on or erased, counted from the first. Those above it are negative."""
        return {y - MAX_ROWS_ABOVE: _line(cells) for y, cells in self.buffer.items()}


def _line(cells: Any) -> Line:
    return line_of(cells.get(x, _SPACE) for x in range(min(0, *cells), max(cells) + 1)) if cells else BLANK
