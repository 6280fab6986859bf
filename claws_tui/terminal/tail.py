"""A log as a stream of lines, for a terminal that scrolls by itself or for a pipe."""

from collections.abc import Iterator
from pathlib import Path

from claws_tui.terminal.ansi import MAX_ROWS_ABOVE
from claws_tui.terminal.buffer import ALLOWANCE
from claws_tui.terminal.lines import BLANK, Line, to_ansi
from claws_tui.terminal.pages import last_page, read_page
from claws_tui.terminal.rotation import RotationDetector


class Tail:
    def __init__(self, path: Path, last: int | None = None) -> None:
        """Starts at the `last` lines of the log, or with None at its beginning."""
        self.path = path
        self._rotation = RotationDetector(path)
        self._start(last)

    def _start(self, last: int | None) -> None:
        self._rows: dict[int, Line] = {}
        # The latest rows as they were yielded, to know if they have been drawn over since.
        self._emitted: dict[int, Line] = {}
        # The page to read next, the number of its row 0, and the next row to yield.
        self._page = 0
        self._origin = 0
        self._next = 0
        if last is None:
            return
        self._page = last_page(self.path)
        page = read_page(self.path, self._page)
        self._next = page.advance - last
        if last and page.rows.get(page.advance, BLANK).text:
            # An unfinished line counts as one of the last.
            self._next += 1
        # A bar that has redrawn itself for hours fills many pages and adds no line.
        allowance = ALLOWANCE + 4 * last
        while self._origin > self._next and self._page > 0 and allowance > 0:
            self._page -= 1
            page = read_page(self.path, self._page)
            self._origin -= page.advance
            allowance -= page.cost
        self._next = max(self._next, self._origin)

    def pages_behind(self) -> int:
        return last_page(self.path) - self._page

    def finished(self) -> Iterator[Line]:
        """Yields the lines that have been ended since the last call."""
        if self._rotation.was_replaced():
            self._start(None)
        while True:
            page = read_page(self.path, self._page)
            self._rows.update({self._origin + row: line for row, line in page.rows.items()})
            cursor = self._origin + page.advance
            # The next page may still draw on the last rows of this one.
            yield from self._up_to(cursor if page.is_last else cursor - MAX_ROWS_ABOVE)
            if page.is_last:
                return
            self._page += 1
            self._origin = cursor

    def unfinished(self) -> list[Line]:
        """Returns the lines that `finished` has read but that are still being written."""
        end = max((row + 1 for row, line in self._rows.items() if line.text), default=self._next)
        return [self._rows.get(row, BLANK) for row in range(self._next, end)]

    def rest(self) -> Iterator[Line]:
        """Yields all remaining lines, the unfinished ones too, for a reader that will not wait for more."""
        yield from self.finished()
        yield from self._up_to(self._next + len(self.unfinished()), is_final=True)

    def _up_to(self, end: int, is_final: bool = False) -> Iterator[Line]:
        if end <= self._next and not is_final:
            return
        # What is printed cannot be taken back, so a bar that has moved on is yielded again, as it has ended up.
        redrawn = [row for row, line in self._emitted.items() if self._rows.get(row, line) != line]
        yield from (self._rows[row] for row in redrawn if self._rows[row].text)
        yield from (self._rows.get(row, BLANK) for row in range(self._next, end))
        recent = range(max(end - MAX_ROWS_ABOVE, min(self._emitted, default=self._next)), end)
        self._emitted = {row: self._rows.get(row, BLANK) for row in recent}
        self._rows = {row: line for row, line in self._rows.items() if row >= recent.start}
        self._next = end


class Teletype:
    """Text for a stream that cannot be corrected. An unfinished line goes out as it grows."""

    def __init__(self, color: bool) -> None:
        self._color = color
        self._started = ""

    def finish(self, line: Line) -> str:
        """Returns what remains to print of a finished line."""
        if line.text.startswith(self._started):
            rest = self._from(line, len(self._started))
        else:
            # The line was redrawn, so it is printed afresh below.
            rest = "\n" + self._from(line, 0)
        self._started = ""
        return rest if line.continues else rest + "\n"

    def extend(self, line: Line) -> str:
        """Returns what an unfinished line has gained. A line that has been redrawn waits until it is finished."""
        if not line.text.startswith(self._started):
            return ""
        start = len(self._started)
        self._started = line.text
        return self._from(line, start)

    def _from(self, line: Line, start: int) -> str:
        return to_ansi(line.between(start, len(line.text))) if self._color else line.text[start:]
