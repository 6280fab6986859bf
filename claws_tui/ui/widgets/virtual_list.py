"""The one list widget. It draws only the rows in view, so its cost does not grow with the list."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.style.content import fitted
from claws_tui.ui.style.theme import MUTED

T = TypeVar("T")


class VirtualList(ScrollView, Generic[T], can_focus=True, inherit_bindings=False):
    """A list with a cursor. With the class `-picking`, the cursor shows even without the focus."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("list")
    COMPONENT_CLASSES: ClassVar[set[str]] = {"virtual-list--cursor"}

    @dataclass
    class Moved(Message):
        rows: "VirtualList[Any]"

    @dataclass
    class Chosen(Message):
        rows: "VirtualList[Any]"
        item: Any

    def __init__(
        self,
        draw: Callable[[T, int], Content],
        key: Callable[[T], Hashable] = lambda item: item,
        *,
        empty: str = "",
        lines: int = 1,
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        """`draw` returns an item's `lines` lines for a width, and `key` returns what identifies an item."""
        super().__init__(id=id, classes=classes)
        self._draw = draw
        self._key = key
        self.empty = empty
        self._lines = lines
        self.items: Sequence[T] = ()
        self.cursor = 0
        self._painted: dict[int, Content] = {}

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], *, keep_top: bool = False) -> None:
        """Replaces the items. The cursor stays on its item, or with `keep_top` on the first row if it is there."""
        before = self.current
        was_empty = not self.items
        self.items = items
        self.cursor = max(0, min(self.cursor, len(items) - 1))
        if before is not None and not (keep_top and self.cursor == 0):
            was = self.cursor
            self.cursor = self._index_of(self._key(before))
            if self.scroll_y and self.cursor != was:
                self.call_after_refresh(self._reveal)
        self.virtual_size = Size(0, len(items) * self._lines)
        top = int(self.scroll_y)
        width = self.scrollable_content_region.width
        in_view = range(top, top + self.size.height)
        if was_empty != (not items) or any(
            not self._line(index, width).is_same(self._painted.get(index, Content())) for index in in_view
        ):
            self.refresh()
        if self.current != before:
            self.post_message(self.Moved(self))

    def select(self, key: Hashable) -> None:
        self.move_to(self._index_of(key))

    def _index_of(self, key: Hashable) -> int:
        if self.items and self._key(self.items[self.cursor]) == key:
            return self.cursor
        return next((index for index, item in enumerate(self.items) if self._key(item) == key), self.cursor)

    def move_to(self, index: int) -> None:
        index = max(0, min(index, len(self.items) - 1))
        if index != self.cursor:
            self.cursor = index
            self.refresh()
            self.post_message(self.Moved(self))
        self._reveal()

    def _reveal(self) -> None:
        if self.size.height:
            self.scroll_to_region(Region(0, self.cursor * self._lines, 1, self._lines), animate=False, immediate=True)

    def _line(self, index: int, width: int) -> Content:
        item, line = divmod(index, self._lines)
        if item < len(self.items):
            drawn = self._draw(self.items[item], width)
            return fitted(drawn if self._lines == 1 else drawn.split(allow_blank=True)[line], width)
        return fitted(Content.styled(self.empty, MUTED), width) if index == 0 else Content()

    def render_line(self, y: int) -> Strip:
        index = int(self.scroll_y) + y
        width = self.scrollable_content_region.width
        if y == 0:
            self._painted = {at: line for at, line in self._painted.items() if 0 <= at - index < self.size.height}
        line = self._painted[index] = self._line(index, width)
        marked = index // self._lines == self.cursor and self.items and (self.has_focus or self.has_class("-picking"))
        style = self.get_visual_style("virtual-list--cursor") if marked else self.visual_style
        shown = fitted(line, width).stylize("reverse" if marked and self.app.no_color else "")
        strips = Visual.to_strips(self, shown, width, 1, style, apply_selection=False)
        return strips[0] if strips else Strip.blank(width, self.rich_style)

    def on_resize(self) -> None:
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            index = (int(self.scroll_y) + offset.y) // self._lines
            if index < len(self.items):
                self.move_to(index)
                if event.chain > 1 or self.has_class("-one-click"):
                    self.action_choose()

    def action_up(self) -> None:
        self.move_to(self.cursor - 1)

    def action_down(self) -> None:
        self.move_to(self.cursor + 1)

    def action_page_up(self) -> None:
        self.move_to(self.cursor - self.size.height // self._lines)

    def action_page_down(self) -> None:
        self.move_to(self.cursor + self.size.height // self._lines)

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.items))

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen(self, self.current))
