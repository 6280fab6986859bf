"""What the screens with a diff share: drawing it, and moving among its files."""

from collections.abc import Sequence

from textual.content import Content

from claws_tui.ui.screens.base import FullScreen
from claws_tui.ui.screens.review import document
from claws_tui.ui.screens.review.document import FileEntry, Row
from claws_tui.ui.style.theme import stylesheet
from claws_tui.ui.widgets.virtual_list import VirtualList

SIDEWAYS_COLUMNS = 16


class DiffScreen(FullScreen):
    CSS_PATH = stylesheet("review")
    AUTO_FOCUS = "#diff"

    def __init__(self, while_reading: str) -> None:
        super().__init__()
        self.side_by_side = False
        # How many columns of code are scrolled out to the left.
        self.shift = 0
        self.diff: VirtualList[Row] = VirtualList(
            self._diff_line, empty=while_reading, id="diff", classes="framed -picking"
        )

    def lay_out(self) -> None:
        """Makes the rows again."""
        raise NotImplementedError

    def _diff_line(self, row: Row, width: int) -> Content:
        return document.draw(row, width, self.shift, marked=row is self.diff.current)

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


def heading_of(entry: FileEntry, rows: Sequence[Row]) -> int | None:
    """Returns the index of the row above a file's changes."""
    headings = ((at, row.entry) for at, row in enumerate(rows) if row.is_heading and row.entry)
    return next((at for at, each in headings if place_of(each) == place_of(entry)), None)


def place_of(entry: FileEntry) -> tuple[str, bool]:
    return entry.diff.path, entry.uncommitted
