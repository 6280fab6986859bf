"""Every key as it is bound now, with its id, and every /command."""

from collections.abc import Iterator

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content

from claws_tui.console.commands import COMMANDS
from claws_tui.ui.actions import ACTIONS, MAIN_SCOPES, SCOPES
from claws_tui.ui.base import Words, station
from claws_tui.ui.describe import NEEDS_YOU, STATES
from claws_tui.ui.keymap import widget_bindings
from claws_tui.ui.keys import key_name
from claws_tui.ui.look import KEY, MUTED, WARN, fitted, joined, stylesheet, words
from claws_tui.ui.screens.page import Page

_INTRODUCTION = (
    "Type to an agent in the message box. Escape leaves the box for the panes, where the single keys below work. "
    "Digits go to the pane of that number. To change a key, give its id another in the `keys` setting."
)


class Help(Page):
    CSS_PATH = stylesheet("help")

    def __init__(self, commands_first: bool = False) -> None:
        super().__init__()
        self._commands_first = commands_first
        self.text = Words(Content(" "))

    def body(self) -> ComposeResult:
        frame = VerticalScroll(self.text, id="help", classes="framed")
        frame.border_title, frame.border_subtitle = "Help", "↑ ↓ scroll"
        yield frame

    def on_resize(self) -> None:
        *keys, commands = self._sections(min(self.size.width - 5, 110))
        self.text.show(joined(*([commands, *keys] if self._commands_first else [*keys, commands]), gap="\n\n"))

    def _sections(self, width: int) -> Iterator[Content]:
        yield words(_INTRODUCTION)
        states = [*STATES.values(), (NEEDS_YOU, "needs you", WARN)]
        yield joined(*(words(f"{glyph}\N{NO-BREAK SPACE}{word}", style) for glyph, word, style in states), gap="  ")
        table = {
            scope: (title, [(each.id, each.keys, each.help) for each in ACTIONS if each.scope == scope])
            for scope, title in SCOPES.items()
        }
        others = [
            (title, [(each.id or "", each.key, each.description.capitalize()) for each in found])
            for title, found in widget_bindings(review=True).items()
        ]
        for title, rows in (*(table.pop(scope) for scope in MAIN_SCOPES), *others, *table.values()):
            yield joined(words(title, "bold"), *(self._row(*row, width) for row in rows), gap="\n")
        commands = (joined(words(each.usage, KEY), words(each.help), gap="  ") for each in COMMANDS.values())
        yield joined(words("Commands in the message box", "bold"), *commands, gap="\n")

    def _row(self, action_id: str, keys: str, about: str, width: int) -> Content:
        names = " ".join(map(key_name, station(self).keymap.get(action_id, keys).split(",")))
        return joined(fitted(words(names, KEY), 10), fitted(words(about), width - 31), words(action_id, MUTED))
