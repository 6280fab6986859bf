"""What every screen and widget of the workstation can count on."""

from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from textual.binding import BindingType
from textual.content import Content
from textual.dom import DOMNode
from textual.events import Paste
from textual.screen import Screen
from textual.widgets import Input, Static

from claws_tui.state.events import Event
from claws_tui.text import plain
from claws_tui.ui.keys import bindings

if TYPE_CHECKING:
    from claws_tui.ui.app import Workstation

T = TypeVar("T")


def station(node: DOMNode) -> "Workstation":
    return cast("Workstation", node.app)


class LiveScreen(Screen[T]):
    """A screen that follows the team."""

    async def team_changed(self, events: list[Event]) -> None:
        """The app has a new picture; `events` are those that came with it."""

    def ahead_changed(self) -> None:
        """The app has counted the branches' commits afresh."""


class ClosableScreen(LiveScreen[T]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("dialog.close")

    @property
    def is_open(self) -> bool:
        return self in self.app.screen_stack

    def action_close(self) -> None:
        self.close()

    def close(self, result: T | None = None) -> None:
        """Safe to call twice, or from a worker's answer when another dialog has opened on top."""
        if self.is_open:
            while self.app.screen is not self:
                self.app.pop_screen()
            self.dismiss(result)


class Words(Static):
    """Text that is painted again only when it has changed, and takes no room while there is none."""

    def __init__(self, text: Content | None = None, *, id: str | None = None, classes: str | None = None) -> None:
        self.text = text or Content()
        super().__init__(self.text, markup=False, id=id, classes=classes)
        self.display = bool(self.text)

    def show(self, text: Content, *, layout: bool = True) -> None:
        if not text.is_same(self.text):
            self.text, self.display = text, bool(text)
            self.update(text, layout=layout)


class LineInput(Input):
    def on_paste(self, event: Paste) -> None:
        """Textual would keep only the first line."""
        event.text = plain(" ".join(filter(None, event.text.splitlines())))


def line_input(value: str = "", placeholder: str = "", id: str | None = None) -> Input:
    field = LineInput(value, placeholder, id=id, compact=True, select_on_focus=False)
    # A blinking cursor would keep an idle screen sending bytes.
    field.cursor_blink = False
    return field
