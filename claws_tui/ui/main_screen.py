"""The main screen: header, panels, panes, message box and footer, and moving the focus among them."""

import importlib
import inspect
from collections.abc import Mapping

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingsMap
from textual.containers import Horizontal
from textual.timer import Timer
from textual.widget import Widget

from claws_tui.config.models import CREDENTIALS_HELP
from claws_tui.console.console import pasted
from claws_tui.state.approvals import Approval
from claws_tui.state.events import Event
from claws_tui.team.overview import AgentView
from claws_tui.ui import describe
from claws_tui.ui.actions import BY_ID, MAIN_SCOPES, Situation
from claws_tui.ui.base import LiveScreen, Words, station
from claws_tui.ui.grid import Grid
from claws_tui.ui.header import Header
from claws_tui.ui.key_bar import KeyBar
from claws_tui.ui.keys import bindings
from claws_tui.ui.message_box.box import MessageBox
from claws_tui.ui.notices import notices
from claws_tui.ui.pane import Pane
from claws_tui.ui.panels import Panels
from claws_tui.ui.rows import Rows

# Two digits typed within this time are one pane's number.
NUMBER_SECONDS = 0.8
# Below this width, the panels would leave no room for a pane.
PANELS_FROM = 70


class MainScreen(LiveScreen[None], inherit_bindings=False):
    AUTO_FOCUS = ""

    def __init__(self) -> None:
        super().__init__(id="_default")
        self.header, self.notices, self.panels, self.grid = Header(), Words(id="notices"), Panels(), Grid()
        self.keys = KeyBar()
        # The sub-agents that the user has opened as panes.
        self._opened: list[str] = []
        self._panels_wanted: bool | None = None
        self._digits = ("", 0.0)
        self._ticker: Timer | None = None

    def bind_keys(self, keymap: Mapping[str, str]) -> None:
        """Not left to Textual's keymap, which decides by an action's default key whether the message box takes it."""
        digits = (Binding(digit, f"number('{digit}')", show=False) for digit in "0123456789")
        self._bindings = BindingsMap([*bindings(*MAIN_SCOPES, keymap=keymap), *digits])

    def compose(self) -> ComposeResult:
        self.box = MessageBox(station(self).view, id="box")
        yield from (self.header, self.notices, Horizontal(self.panels, self.grid, id="body"), self.box, self.keys)

    async def on_mount(self) -> None:
        self._address_the_lead()
        await self.team_changed([])
        station(self).key_order.go_on()

    def _address_the_lead(self) -> None:
        if lead := station(self).picture.lead:
            self.box.recipient = lead
        self.box.focus_input()

    async def start_over(self) -> None:
        """The app has turned to another team."""
        self._opened, self.grid.zoomed, self.box.view = [], False, station(self).view
        self._address_the_lead()
        await self.grid.clear()
        await self.team_changed([])

    async def team_changed(self, events: list[Event]) -> None:
        picture = station(self).picture
        self._opened = [name for name in self._opened if name in picture.agents]
        self.box.refusal = None if picture.has_credentials or picture.anyone_running else CREDENTIALS_HELP
        await self.grid.show([*(agent.name for agent in picture.overview.agents), *self._opened])
        self.look_again()

    def look_again(self) -> None:
        """Each part paints only if what it shows has changed."""
        app = station(self)
        self.header.look_again()
        self.notices.show(notices(app.picture, app.problems, app.digest, app.hint, app.size.width - 2))
        self.panels.look_again()
        self.keys.look_again()
        self._tick()

    def _tick(self) -> None:
        """There is a timer only while a title shows a time that runs."""
        picture = station(self).picture
        for pane in self.grid.panes.values():
            if pane.is_mounted:
                pane.look_again()
        ticking = any(describe.is_ticking(picture, agent) for agent in picture.agents.values())
        if ticking and self._ticker is None:
            self._ticker = self.set_interval(1, self._tick)
        elif not ticking and self._ticker is not None:
            self._ticker.stop()
            self._ticker = None

    def on_resize(self) -> None:
        self._place_panels()
        self.call_after_refresh(self.look_again)

    def _place_panels(self) -> None:
        wanted = self.app.size.width >= PANELS_FROM if self._panels_wanted is None else self._panels_wanted
        self.panels.display = wanted and not self.grid.zoomed

    # The focus

    @property
    def typing(self) -> bool:
        return self.focused is None or self.box in self.focused.ancestors_with_self

    @property
    def agent(self) -> AgentView | None:
        """Whom the keys act on."""
        name = self.box.recipient if self.typing else self.grid.current
        if self.focused is self.panels.team and (row := self.panels.team.current):
            name = row.agent.name
        return station(self).picture.agents.get(name)

    @property
    def request(self) -> Approval | None:
        return station(self).picture.approval_of(self.agent.name if self.agent else None)

    @property
    def situation(self) -> Situation:
        pane = self.grid.panes.get(self.grid.current)
        at_pane = pane is not None and pane.view is self.focused and not pane.is_being_read
        return Situation(station(self).picture, self.agent, at_pane, self.grid.paged)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for pane in (node for node in event.widget.ancestors if isinstance(node, Pane)):
            if event.widget is self.focused:
                self.grid.current = pane.agent
                self.panels.team.select((pane.agent, None))
        self.look_again()

    async def open_agent(self, name: str) -> None:
        await self._add_pane_for(name)
        await self.grid.go_to(name)

    async def _add_pane_for(self, name: str) -> None:
        agent = station(self).picture.agents.get(name)
        if agent and agent.run and name not in self._opened:
            self._opened.append(name)
            await self.team_changed([])

    def write_to(self, name: str) -> None:
        self.box.recipient = name
        self.box.focus_input()

    async def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        from claws_tui.ui.flows import view

        if chosen.rows is self.panels.tasks:
            view.board(station(self), chosen.item.task.id)
        elif chosen.rows is self.panels.inbox:
            view.inbox(station(self), chosen.item)
        elif chosen.item.warning:
            await self.action_do("agent.details")
        else:
            await self.open_agent(chosen.item.agent.name)

    def on_rows_moved(self) -> None:
        self.keys.look_again()

    # The message box

    def on_paste(self, event: events.Paste) -> None:
        """One that reached a pane starts a message to its agent."""
        self._do_message()
        self.box.set_text(self.box.text + pasted(event.text))

    async def on_message_box_left(self) -> None:
        await self.grid.go_to(self.grid.current)

    async def on_message_box_recipient_changed(self, change: MessageBox.RecipientChanged) -> None:
        await self._add_pane_for(change.name)
        if self.typing and change.name in self.grid.names:
            self.grid.current = change.name
            await self.grid.settle()

    def on_message_box_feedback(self, feedback: MessageBox.Feedback) -> None:
        station(self).feed.poke()
        station(self).tell(feedback.text, feedback.title or "", feedback.is_error)

    async def on_message_box_action_requested(self, request: MessageBox.ActionRequested) -> None:
        if request.action == "open_agent":
            await self.open_agent(request.argument or "")
        elif request.action == "help":
            from claws_tui.ui.screens.help import COMMANDS_TITLE, Help

            self.app.push_screen(Help(COMMANDS_TITLE))
        else:
            await self.action_do({"tmux": "view.tmux", "leave": "app.leave"}[request.action])

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "do" or bool(BY_ID[str(parameters[0])].when(self.situation))

    async def action_do(self, action_id: str) -> None:
        """What moves the focus is a method here; all the rest is a function in `flows`."""
        action = BY_ID[action_id]
        if method := getattr(self, f"_do_{action.name}", None):
            outcome = method()
        else:
            flows = importlib.import_module(f"claws_tui.ui.flows.{action.scope}")
            outcome = getattr(flows, action.name)(station(self))
        if inspect.iscoroutine(outcome):
            await outcome

    async def action_number(self, digit: str) -> None:
        (before, at), now = self._digits, station(self).key_order.typed_at
        number = before + digit if now - at < NUMBER_SECONDS else digit
        if not 1 <= int(number) <= len(self.grid.names):
            number = digit
        if 1 <= int(number) <= len(self.grid.names):
            await self.grid.go_to(self.grid.names[int(number) - 1])
        self._digits = (number, now)

    def _do_message(self) -> None:
        if agent := self.agent:
            self.write_to(agent.name)

    async def _do_cancel(self) -> None:
        if any(pane.has_focus_within and pane.view.break_off() for pane in self.grid.panes.values()):
            return
        if selected := self.get_selected_text():
            self.app.copy_to_clipboard(selected)
            self.clear_selection()
        elif not (self.typing and self.box.clear_draft()):
            if self.check_action("do", ("agent.interrupt",)):
                await self.action_do("agent.interrupt")
            else:
                self.notify(f"Nothing to interrupt. {station(self).hint('app.leave', 'leaves').plain}.")

    async def _do_attention(self) -> None:
        picture = station(self).picture
        names = list(picture.agents)
        start = names.index(self.grid.current) + self.grid.has_focus_within if self.grid.current in names else 0
        for name in names[start:] + names[:start]:
            if picture.needs_user(picture.agents[name]):
                return await self.open_agent(name)
        return None

    async def _do_zoom(self) -> None:
        self.grid.zoomed = not self.grid.zoomed
        await self.open_agent(self.agent.name if self.agent else self.grid.current)
        self._place_panels()

    async def _do_back(self) -> None:
        if self.grid.zoomed:
            await self._do_zoom()
        elif self.panels.has_focus_within:
            await self.grid.go_to(self.grid.current)
        else:
            self.app.clear_notifications()
            station(self).show_digest(None)
            station(self).mark_read(station(self).picture.letters)

    async def _do_close(self) -> None:
        self._opened = [name for name in self._opened if not self.agent or name != self.agent.name]
        await self.team_changed([])

    async def _do_panels(self) -> None:
        self._panels_wanted, self.grid.zoomed = not self.panels.display, False
        await self.grid.settle(focus=self.panels.has_focus_within)
        self._place_panels()

    async def _do_left(self) -> None:
        await self.grid.step(-1 if self.grid.has_focus_within else 0)

    async def _do_right(self) -> None:
        await self.grid.step(1 if self.grid.has_focus_within else 0)

    async def _do_up(self) -> None:
        await self.grid.step_vertically(-1)

    async def _do_down(self) -> None:
        await self.grid.step_vertically(1)

    async def _do_next_page(self) -> None:
        await self.grid.turn_page(1)

    async def _do_previous_page(self) -> None:
        await self.grid.turn_page(-1)

    async def _do_next(self) -> None:
        await self._tab(1)

    async def _do_previous(self) -> None:
        await self._tab(-1)

    async def _tab(self, by: int) -> None:
        """Through the panes of every page, then the panels, then the message box."""
        panels = self.panels.children if self.panels.display else ()
        stops: list[str | Widget] = [*self.grid.names, *panels, self.box]
        here = self.box if self.typing else self.focused if self.focused in panels else self.grid.current
        there = stops[(stops.index(here) + by) % len(stops)] if here in stops else self.box
        if isinstance(there, str):
            await self.grid.go_to(there)
        elif there is self.box:
            self.box.focus_input()
        else:
            there.focus()
