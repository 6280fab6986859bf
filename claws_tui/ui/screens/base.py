"""The frame that the full screens share: the team's header, a body, and the footer."""

from collections.abc import Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingsMap
from textual.events import Key

from claws_tui.state.events import Event
from claws_tui.ui.context import ClosableScreen, app_context
from claws_tui.ui.keys.bindings import is_printable, keys_of
from claws_tui.ui.widgets.footer import Footer
from claws_tui.ui.widgets.header import Header


class FullScreen(ClosableScreen[None]):
    # The part of the help screen that has this page's keys.
    HELP_TITLE: ClassVar[str] = ""

    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        super().__init__()
        if self.HELP_TITLE:
            keys = ",".join(keys_of("app.help", app_context(self).keymap))
            help_key = Binding(keys, f"app.help({self.HELP_TITLE!r})", "help", id="app.help")
            self._bindings = BindingsMap.merge([self._bindings, BindingsMap([help_key])])
        self.header = Header()
        self.footer = Footer({"dialog.close": "back", **(labels or {})})

    def compose(self) -> ComposeResult:
        yield self.header
        yield from self.body()
        yield self.footer

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def on_key(self, event: Key) -> None:
        """Lets Ctrl+Q leave the workstation from here too, unless a page has something to ask before it closes."""
        context = app_context(self)
        if event.key not in keys_of("app.leave", context.keymap) or is_printable(event.key):
            return
        event.stop()
        app = self.app
        while isinstance(app.screen, FullScreen):
            page = app.screen
            page.request_close()
            if page is app.screen:
                return
        if len(app.screen_stack) == 1:
            await context.action_leave()

    def request_close(self) -> None:
        """Closes the page, or asks the user a question that must come first."""
        self.close()

    def refresh_view(self) -> None:
        """Shows the app's latest snapshot."""

    async def team_changed(self, events: list[Event]) -> None:
        self.header.refresh_view()
        self.refresh_view()
        self.footer.refresh_view()
