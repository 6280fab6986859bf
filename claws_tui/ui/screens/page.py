"""The frame that the full screens share: the team's header, a body, and the footer."""

from collections.abc import Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingsMap
from textual.events import Key

from claws_tui.state.events import Event
from claws_tui.ui.base import ClosableScreen, station
from claws_tui.ui.header import Header
from claws_tui.ui.key_bar import KeyBar
from claws_tui.ui.keys import is_printable, keys_of


class Page(ClosableScreen[None]):
    # The part of the help screen that has this page's keys.
    HELP_TITLE: ClassVar[str] = ""

    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        super().__init__()
        if self.HELP_TITLE:
            keys = ",".join(keys_of("app.help", station(self).keymap))
            self._bindings = BindingsMap.merge(
                [self._bindings, BindingsMap([Binding(keys, "help", "help", id="app.help")])]
            )
        self.header, self.keys = Header(), KeyBar({"dialog.close": "back", **(labels or {})})

    def compose(self) -> ComposeResult:
        yield self.header
        yield from self.body()
        yield self.keys

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def on_key(self, event: Key) -> None:
        """Ctrl+Q leaves from here too, unless the page has something to ask before it closes."""
        app = station(self)
        if event.key in keys_of("app.leave", app.keymap) and not is_printable(event.key):
            event.stop()
            while isinstance(page := app.screen, Page):
                page.step_out()
                if page is app.screen:
                    break
            if app.screen is app.main:
                await app.main.action_do("app.leave")

    def step_out(self) -> None:
        self.close()

    def action_help(self) -> None:
        from claws_tui.ui.screens.help import Help

        self.app.push_screen(Help(self.HELP_TITLE))

    def look_again(self) -> None:
        """Show the app's picture."""

    async def team_changed(self, events: list[Event]) -> None:
        self.header.look_again()
        self.look_again()
        self.keys.look_again()
