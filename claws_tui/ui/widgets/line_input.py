"""A one-line text field."""

from textual.events import Paste
from textual.widgets import Input

from claws_tui.text import plain


class LineInput(Input):
    def __init__(self, value: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(value, placeholder, id=id, compact=True, select_on_focus=False)
        # A blinking cursor would keep an idle screen sending bytes.
        self.cursor_blink = False

    def on_paste(self, event: Paste) -> None:
        """Joins the pasted lines into one. Textual would keep only the first."""
        event.text = plain(" ".join(filter(None, event.text.splitlines())))
