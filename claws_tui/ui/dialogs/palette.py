"""The command palette: every action that makes sense now, and every agent, found by typing."""

from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Input

from claws_tui.ui.actions import ACTIONS, BY_ID, MAIN_SCOPES, ActionContext
from claws_tui.ui.content import inline, spread
from claws_tui.ui.context import app_context
from claws_tui.ui.describe import title_of
from claws_tui.ui.dialogs.dialog import Dialog, Option
from claws_tui.ui.keys import bindings, first_key_name
from claws_tui.ui.line_input import LineInput
from claws_tui.ui.rows import VirtualList
from claws_tui.ui.theme import KEY

_LOG_ACTIONS = {
    "log.search": "Search its log",
    "log.select": "Select lines of its log to copy",
    "log.start": "Go to the start of its log",
    "log.follow": "Follow its log",
}
# Enter on an empty palette must not allow a request.
_ORDER = ("view", "team", "agent", "app", "pane")


@dataclass(frozen=True)
class GoTo:
    """The value of the option that opens an agent's pane. Every other option's value is an `Action`."""

    agent: str


class Palette(Dialog[Option]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("list.up", "list.down")

    def __init__(self, now: ActionContext) -> None:
        super().__init__("Commands", {"list.up": "up", "list.down": "down"})
        self.add_class("-top")
        self._now = now
        self._options: list[Option] = []
        self.rows: VirtualList[Option] = VirtualList(
            _line, empty="No such command", id="commands", classes="-picking -one-click"
        )
        self.rows.can_focus = False

    def body(self) -> ComposeResult:
        yield LineInput(placeholder="Type to find a command or an agent", id="find")
        yield self.rows

    def on_mount(self) -> None:
        snapshot = self._now.snapshot
        agent = self._now.agent
        keymap = app_context(self).keymap
        whose = f"{title_of(snapshot, agent.name)}: " if agent else ""
        usable = [each for each in ACTIONS if each.scope in MAIN_SCOPES and each.when(self._now)]
        self._options = [
            Option(each, whose * (each.scope == "agent") + each.help, first_key_name(each.id, keymap))
            for each in sorted(usable, key=lambda each: _ORDER.index(each.scope))
            if each.id != "app.palette"
        ]
        if agent:
            self._options += [
                Option(BY_ID[action], whose + about, first_key_name(action, keymap))
                for action, about in _LOG_ACTIONS.items()
            ]
        self._options += [Option(GoTo(name), f"Go to {title_of(snapshot, name)}") for name in snapshot.agents]
        self.rows.show(self._options)

    def on_input_changed(self, change: Input.Changed) -> None:
        typed = change.value.lower().split()
        found = [
            each
            for each in self._options
            if all(word in f"{each.label} {getattr(each.value, 'id', '')}".lower() for word in typed)
        ]
        self.rows.show(sorted(found, key=lambda each: not each.label.lower().startswith(" ".join(typed))))
        self.rows.move_to(0)

    def on_input_submitted(self) -> None:
        self.rows.action_choose()

    def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        self.close(chosen.item)

    def action_up(self) -> None:
        self.rows.action_up()

    def action_down(self) -> None:
        self.rows.action_down()


def _line(option: Option, width: int) -> Content:
    return spread(inline(option.label), inline(option.about, KEY), width)
