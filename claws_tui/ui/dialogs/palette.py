"""The command palette: every action that makes sense now, and every agent, found by typing."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Input

from claws_tui.ui.actions import ACTIONS, MAIN_SCOPES, Situation
from claws_tui.ui.base import line_input, station
from claws_tui.ui.describe import title_of
from claws_tui.ui.dialogs.dialog import Dialog, Option
from claws_tui.ui.keys import bindings, key_name, keys_of
from claws_tui.ui.look import KEY, spread, words
from claws_tui.ui.rows import Rows

# What an option's value starts with when it names an agent to go to.
GO_TO = "@"
# The same for an action of the focused agent's log.
IN_LOG = "/"
_LOG_ACTIONS = {
    "ask": "Search its log",
    "select": "Select lines of its log to copy",
    "start": "Go to the start of its log",
    "follow": "Follow its log",
}
# Enter on an empty palette must not allow a request.
_ORDER = ("view", "team", "agent", "app", "pane")


class Palette(Dialog[Option]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("list.up", "list.down")

    def __init__(self, now: Situation) -> None:
        super().__init__("Commands", {"list.up": "up", "list.down": "down"})
        self.add_class("-top")
        self._now = now
        self._options: list[Option] = []
        self.rows: Rows[Option] = Rows(_line, empty="No such command", id="commands", classes="-picking -one-click")
        self.rows.can_focus = False

    def body(self) -> ComposeResult:
        yield line_input(placeholder="Type to find a command or an agent", id="find")
        yield self.rows

    def on_mount(self) -> None:
        picture, agent, keymap = self._now.picture, self._now.agent, station(self).keymap
        whose = f"{title_of(picture, agent.name)}: " if agent else ""
        usable = [each for each in ACTIONS if each.scope in MAIN_SCOPES and each.when(self._now)]
        self._options = [
            Option(each.id, whose * (each.scope == "agent") + each.help, key_name(keys_of(each.id, keymap)[0]))
            for each in sorted(usable, key=lambda each: _ORDER.index(each.scope))
            if each.id != "app.palette"
        ]
        if agent and (pane := next(iter(station(self).main.grid.panes.values()), None)):
            self._options += [
                Option(IN_LOG + action, whose + about, pane.view.key_for(action))
                for action, about in _LOG_ACTIONS.items()
            ]
        self._options += [Option(GO_TO + name, f"Go to {title_of(picture, name)}") for name in picture.agents]
        self.rows.show(self._options)

    def on_input_changed(self, change: Input.Changed) -> None:
        typed = change.value.lower().split()
        found = [each for each in self._options if all(word in f"{each.label} {each.value}".lower() for word in typed)]
        self.rows.show(sorted(found, key=lambda each: not each.label.lower().startswith(" ".join(typed))))
        self.rows.move_to(0)

    def on_input_submitted(self) -> None:
        self.rows.action_choose()

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        self.close(chosen.item)

    def action_up(self) -> None:
        self.rows.action_up()

    def action_down(self) -> None:
        self.rows.action_down()


def _line(option: Option, width: int) -> Content:
    return spread(words(option.label), words(option.about, KEY), width)
