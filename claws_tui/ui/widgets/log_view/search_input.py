"""The line at the foot of a pane in which a search is typed."""

from typing import ClassVar

from textual.binding import BindingType
from textual.widgets import Input

from claws_tui.ui.keys.bindings import bindings


class SearchLine(Input):
    DEFAULT_CSS = """
    SearchLine, SearchLine:focus {
        dock: bottom;
        height: 1;
        padding: 0 1;
        border: none;
        background: $foreground 14%;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = bindings("log.cancel_search")

    def __init__(self, text: str) -> None:
        super().__init__(text, placeholder="Search this log", compact=True)
        self.cursor_blink = False

    def action_cancel_search(self) -> None:
        if self.has_focus:
            self.screen.set_focus(self.parent)  # type: ignore[arg-type]
        self.remove()

    def on_blur(self) -> None:
        self.remove()
