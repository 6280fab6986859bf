"""A log as a stream of lines, for a terminal that scrolls by itself or for a pipe."""

from collections.abc import Iterator
from pathlib import Path

from claws_tui.terminal.escapes import REACH
from claws_tui.terminal.identity import RotationDetector
from claws_tui.terminal.lines import BLANK, Line, to_ansi
from claws_tui.terminal.pages import last_page, read_page
from claws_tui.terminal.sheet import ALLOWANCE


class Tail:
    def __init__(self, path: Path, last: int | None = None) -> None:
        """It starts with the `last` lines, or with None at the beginning."""
        self.path, self._rotation = path, RotationDetector(path)
        self._start(last)

    def _start(self, last: int | None) -> None:
        self._rows: dict[int, Line] = {}
        # The latest rows as they were given out, to know if they have been drawn over since.
        self._given: dict[int, Line] = {}
        # The page to read next, the number of its row 0, and the next row to give out.
        self._page = self._origin = self._next = 0
        if last is None:
            return
        self._page = last_page(self.path)
        page = read_page(self.path, self._page)
        self._next = page.advance + bool(page.rows.get(page.advance, BLANK).text and last) - last
        # A bar that has redrawn itself for hours fills many pages and adds no line.
        allowance = ALLOWANCE + 4 * last
        while self._origin > self._next and self._page > 0 and allowance > 0:
            page = read_page(self.path, self._page - 1)
            self._page, self._origin, allowance = self._page - 1, self._origin - page.advance, allowance - page.cost
        self._next = max(self._next, self._origin)

    def pages_behind(self) -> int:
        return last_page(self.path) - self._page

    def finished(self) -> Iterator[Line]:
        """The lines that have been ended since the last call."""
        if self._rotation.was_replaced():
            self._start(None)
        while True:
            page = read_page(self.path, self._page)
            self._rows.update({self._origin + row: line for row, line in page.rows.items()})
            cursor = self._origin + page.advance
            # The next page may still draw on the last rows of this one.
            yield from self._up_to(cursor if page.is_last else cursor - REACH)
            if page.is_last:
                return
            self._page, self._origin = self._page + 1, cursor

    def unfinished(self) -> list[Line]:
        """What `finished` has read and is still being written."""
        end = max((row + 1 for row, line in self._rows.items() if line.text), default=self._next)
        return [self._rows.get(row, BLANK) for row in range(self._next, end)]

    def rest(self) -> Iterator[Line]:
        """For a reader that will not wait for more."""
        yield from self.finished()
        yield from self._up_to(self._next + len(self.unfinished()), at_last=True)

    def _up_to(self, end: int, at_last: bool = False) -> Iterator[Line]:
        if end <= self._next and not at_last:
            return
        # What is printed cannot be taken back, so a bar that has moved on is given again, as it has ended up.
        redrawn = [row for row, line in self._given.items() if self._rows.get(row, line) != line]
        yield from (self._rows[row] for row in redrawn if self._rows[row].text)
        yield from (self._rows.get(row, BLANK) for row in range(self._next, end))
        recent = range(max(end - REACH, min(self._given, default=self._next)), end)
        self._given = {row: self._rows.get(row, BLANK) for row in recent}
        self._rows = {row: line for row, line in self._rows.items() if row >= recent.start}
        self._next = end


class Teletype:
    """Text for a stream that cannot be corrected. An unfinished line goes out as it grows."""

    def __init__(self, color: bool) -> None:
        self._color = color
        self._started = ""

    def finish(self, line: Line) -> str:
        started, self._started = self._started, ""
        rest = self._from(line, len(started)) if line.text.startswith(started) else "\n" + self._from(line, 0)
        return rest if line.continues else rest + "\n"

    def go_on(self, line: Line) -> str:
        """Nothing for a line that has been redrawn: that waits until it is finished."""
        if not line.text.startswith(self._started):
            return ""
        start, self._started = len(self._started), line.text
        return self._from(line, start)

    def _from(self, line: Line, start: int) -> str:
        return to_ansi(line.between(start, len(line.text))) if self._color else line.text[start:]
