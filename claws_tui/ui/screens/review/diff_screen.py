"""The part of the review screen that draws a diff, moves among its files and searches it."""

import re
from collections.abc import Sequence

from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from claws_tui.terminal.search import pattern_for
from claws_tui.text import one_line
from claws_tui.ui.screens.base import FullScreen
from claws_tui.ui.screens.review import drawing
from claws_tui.ui.screens.review.document import FileEntry, Row
from claws_tui.ui.style.content import inline
from claws_tui.ui.style.theme import ACCENT, WARN, stylesheet
from claws_tui.ui.style.tints import tints
from claws_tui.ui.widgets.log_view.search_input import SearchLine
from claws_tui.ui.widgets.virtual_list import VirtualList

SIDEWAYS_COLUMNS = 16


class DiffScreen(FullScreen):
    CSS_PATH = stylesheet("review")
    AUTO_FOCUS = "#diff"

    def __init__(self, while_reading: str) -> None:
        super().__init__({"review.next_match": "next match"})
        self.side_by_side = False
        # How many columns of code are scrolled out to the left.
        self.shift = 0
        self.sought = ""
        self._pattern: re.Pattern[str] | None = None
        # The indices of the rows that have what is sought.
        self._matches: list[int] = []
        self.diff: VirtualList[Row] = VirtualList(
            self._diff_line, empty=while_reading, id="diff", classes="framed -picking"
        )
        self.diff_column = Vertical(self.diff, id="reading")

    def lay_out(self) -> None:
        """Makes the rows again."""
        raise NotImplementedError

    def update_caption(self) -> None:
        raise NotImplementedError

    def _diff_line(self, row: Row, width: int) -> Content:
        look = drawing.Look(self.shift, tints(self.app), self._pattern)
        return drawing.draw(row, width, look, marked=row is self.diff.current)

    def show_rows(self, rows: list[Row]) -> None:
        """Replaces the rows, and keeps the cursor on its line."""
        was = self.diff.current
        before = self.diff.items
        cursor = self.diff.cursor
        from_top = cursor - int(self.diff.scroll_y)
        self.diff.show(rows)
        self.diff.refresh()
        self._find_matches()
        place = _same_line(was, rows) if was else None
        if place is None and was and was.entry:
            old = heading_of(was.entry, before)
            new = heading_of(was.entry, rows)
            place = None if old is None or new is None or was.is_link else new + cursor - old
        if place is not None:
            self.diff.scroll_to(y=place - from_top, animate=False, immediate=True)
            self.diff.move_to(place)

    def go_to(self, entry: FileEntry) -> None:
        place = heading_of(entry, self.diff.items)
        self._bring_to_top([] if place is None else [place])

    def _bring_to_top(self, places: list[int]) -> None:
        if places:
            self.diff.move_to(places[0])
            self.diff.scroll_to(y=places[0], animate=False, immediate=True)

    def action_file(self, step: int) -> None:
        headings = (at for at, row in enumerate(self.diff.items) if row.is_heading)
        self._bring_to_top([at for at in headings if (at - self.diff.cursor) * step > 0][::step])

    def action_view(self) -> None:
        self.side_by_side = not self.side_by_side
        self.footer.labels["review.view"] = "unified" if self.side_by_side else "side by side"
        self.lay_out()

    def action_sideways(self, step: int) -> None:
        self.shift = max(0, self.shift + step * SIDEWAYS_COLUMNS)
        self.diff.refresh()

    # Searching

    def action_search(self) -> None:
        if not self.query(SearchLine):
            line = SearchLine(self.sought, "Search this change", returns_to=self.diff)
            self.diff_column.mount(line)
            self.set_focus(line)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.set_focus(self.diff)
        self.search_for(event.value)
        if self.diff.cursor not in self._matches:
            self.action_match(1)

    def search_for(self, text: str) -> None:
        self.sought = text
        self._pattern = pattern_for(text) if text else None
        self._find_matches()
        self.diff.refresh()
        self.update_caption()

    def _find_matches(self) -> None:
        pattern = self._pattern
        self._matches = [at for at, row in enumerate(self.diff.items) if pattern.search(row.words)] if pattern else []

    def action_match(self, step: int) -> None:
        """Goes to the next or the previous match, and round at the end."""
        ahead = [at for at in self._matches if (at - self.diff.cursor) * step > 0] or self._matches
        if not (ahead and self._pattern):
            return
        place = ahead[::step][0]
        self.diff.scroll_to(y=place - self.diff.size.height // 2, animate=False, immediate=True)
        self.diff.move_to(place)
        texts = (side[0].text.expandtabs(4) for side in self.diff.items[place].lines if side)
        column = next((found.end() for found in map(self._pattern.search, texts) if found), 0)
        room = self.diff.size.width // (2 if self.side_by_side else 1) - drawing.GUTTER_COLUMNS
        self.shift = column - room // 2 if column > room else 0
        self.diff.refresh()

    def search_caption(self) -> Content:
        if not self.sought:
            return Content()
        query = f"/{one_line(self.sought, 20)}"
        if not self._matches:
            return inline(f"{query}: no match", WARN)
        passed = sum(at <= self.diff.cursor for at in self._matches)
        return inline(f"{query}: {passed} of {len(self._matches)}", ACCENT)


def _same_line(was: Row, rows: Sequence[Row]) -> int | None:
    """Returns the index of the row with the same comment as `was`, or of the nearest one with the same code."""
    if comment := was.comment:
        same = (at for at, row in enumerate(rows) if row.comment and row.comment.comment.id == comment.comment.id)
        return next(same, None)
    if not (was.entry and was.spots):
        return None
    wanted = was.spots[0][2]
    alike = (
        (row.entry.place != was.entry.place, abs((line.new or line.old or 0) - (wanted.new or wanted.old or 0)), at)
        for at, row in enumerate(rows)
        if row.entry and row.entry.diff.path == was.entry.diff.path
        for _, _, line in row.spots
        if (line.text, not line.new) == (wanted.text, not wanted.new)
    )
    return nearest[2] if (nearest := min(alike, default=None)) else None


def heading_of(entry: FileEntry, rows: Sequence[Row]) -> int | None:
    """Returns the index of the row above a file's changes."""
    headings = ((at, row.entry) for at, row in enumerate(rows) if row.is_heading and row.entry)
    return next((at for at, each in headings if each.place == entry.place), None)
