"""Every key as it is bound now, with its id, and every /command."""

from collections.abc import Iterator

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content

from claws_tui.console.commands import HELP_ROWS
from claws_tui.ui.actions import ACTIONS, MAIN_SCOPES, SCOPES
from claws_tui.ui.base import Words, station
from claws_tui.ui.describe import NEEDS_YOU, STATES
from claws_tui.ui.keymap import widget_bindings
from claws_tui.ui.keys import key_name
from claws_tui.ui.look import ACCENT, KEY, MUTED, WARN, fitted, joined, stylesheet, words
from claws_tui.ui.screens.page import Page

_INTRODUCTION = (
    "Type to an agent in the message box. Escape leaves the box for the panes, where the single keys below work. "
    "Digits go to the pane of that number. To change a key, give its id another in the `keys` setting."
)
_MARKS = (
    *STATES.values(),
    (NEEDS_YOU, "needs you", WARN),
    ("⊘", "blocked", WARN),
    ("↑", "commits ahead", ACCENT),
    ("△", "warning", WARN),
    ("←", "waits on tasks", WARN),
    ("%", "context used", MUTED),
)
_MARK_CELLS = 18
COMMANDS_TITLE = "Commands in the message box"


class Help(Page):
    CSS_PATH = stylesheet("help")

    def __init__(self, first: str = "") -> None:
        """`first` is the title of the section to start with."""
        super().__init__()
        self._first = first
        self.text = Words(Content(" "))

    def body(self) -> ComposeResult:
        frame = VerticalScroll(self.text, id="help", classes="framed")
        frame.border_title, frame.border_subtitle = "Help", "↑ ↓ scroll"
        yield frame

    def on_resize(self) -> None:
        sections = self._sections(min(self.size.width - 5, 110))
        ordered = sorted(sections, key=lambda section: section.plain.partition("\n")[0] != self._first)
        self.text.show(joined(*ordered, gap="\n\n"))

    def _sections(self, width: int) -> Iterator[Content]:
        yield words(_INTRODUCTION)
        marks = [fitted(words(f"{glyph} {word}", style), _MARK_CELLS) for glyph, word, style in _MARKS]
        across = max(1, width // _MARK_CELLS)
        yield joined(*(joined(*marks[at : at + across], gap="") for at in range(0, len(marks), across)), gap="\n")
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
        yield joined(words(COMMANDS_TITLE, "bold"), *self._commands(width), gap="\n")

    def _commands(self, width: int) -> Iterator[Content]:
        left = max(len(usage) for usage, _ in HELP_ROWS) + 1
        for usage, about in HELP_ROWS:
            for number, line in enumerate(words(about).wrap(max(10, width - left - 1))):
                yield joined(fitted(words("" if number else usage, KEY), left), line)

    def _row(self, action_id: str, keys: str, about: str, width: int) -> Content:
        names = " ".join(map(key_name, station(self).keymap.get(action_id, keys).split(",")))
        return joined(fitted(words(names, KEY), 10), fitted(words(about), width - 31), words(action_id, MUTED))
