"""The frame that the full screens share: the team's header, a body, and the footer."""

from collections.abc import Mapping

from textual.app import ComposeResult

from claws_tui.state.events import Event
from claws_tui.ui.base import ClosableScreen
from claws_tui.ui.header import Header
from claws_tui.ui.key_bar import KeyBar


class Page(ClosableScreen[None]):
    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.header, self.keys = Header(), KeyBar({"dialog.close": "back", **(labels or {})})

    def compose(self) -> ComposeResult:
        yield self.header
        yield from self.body()
        yield self.keys

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def look_again(self) -> None:
        """Show the app's picture."""

    async def team_changed(self, events: list[Event]) -> None:
        self.header.look_again()
        self.look_again()
        self.keys.look_again()
