"""The frame that dialogs share, and the three simplest: something to read, a question, and a list to choose from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen

from claws_tui.ui.context import ClosableScreen
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.style.content import fitted, inline, joined
from claws_tui.ui.style.theme import MUTED, stylesheet
from claws_tui.ui.widgets.footer import Footer
from claws_tui.ui.widgets.text_label import TextLabel
from claws_tui.ui.widgets.virtual_list import VirtualList

T = TypeVar("T")

_FRAME_ROWS = 5


class Dialog(ClosableScreen[T], ModalScreen[T]):
    CSS_PATH = stylesheet("dialog")

    def __init__(self, title: str, labels: Mapping[str, str] | None = None, *, wide: bool = False) -> None:
        super().__init__(classes="dialog -wide" if wide else "dialog")
        self.frame = Vertical(id="frame")
        self.footer = Footer(labels)
        self.frame.border_title = inline(title)

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield self.footer

    def body(self) -> ComposeResult:
        raise NotImplementedError


class TextDialog(Dialog[T]):
    """A dialog with text that scrolls if it must."""

    def __init__(self, title: str, text: Content, labels: Mapping[str, str] | None = None) -> None:
        super().__init__(title, labels, wide=any(len(line) > 100 for line in text.plain.split("\n")))
        self.text = TextLabel(text)
        self.scrolling = VerticalScroll(self.text, classes="scrolling")

    def body(self) -> ComposeResult:
        yield self.scrolling

    def on_resize(self) -> None:
        """Gives a long text all the rows that the frame and its footer leave."""
        self.scrolling.styles.max_height = max(3, self.size.height - _FRAME_ROWS)


class Confirm(TextDialog[bool]):
    """A question. The result is True for yes, and None otherwise."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("dialog.confirm")

    def __init__(self, title: str, text: Content, verb: str) -> None:
        super().__init__(title, text, {"dialog.confirm": verb, "dialog.close": "cancel"})

    def action_confirm(self) -> None:
        self.close(True)


@dataclass(frozen=True)
class Option:
    value: Any
    label: str
    about: str = ""


class Choice(Dialog[Option]):
    """A list to choose from. The result is the chosen option, or None."""

    def __init__(self, title: str, options: Sequence[Option], current: object = None) -> None:
        super().__init__(title, {"list.choose": "choose", "dialog.close": "cancel"})
        self._options = options
        self._current = current
        self._label_width = min(30, max((len(option.label) for option in options), default=0))
        self.rows: VirtualList[Option] = VirtualList(self._line, classes="-one-click scrolling")

    def body(self) -> ComposeResult:
        yield self.rows

    def on_mount(self) -> None:
        self.rows.styles.height = max(1, len(self._options))
        self.rows.show(self._options)
        self.rows.move_to(next((at for at, each in enumerate(self._options) if each.value == self._current), 0))

    def _line(self, option: Option, width: int) -> Content:
        mark = "●" if option.value == self._current else " "
        return joined(mark, fitted(inline(option.label), self._label_width + 1), inline(option.about, MUTED))

    def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        self.close(chosen.item)
