"""What keys, chosen rows and typed commands do on the main screen."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from textual import events
from textual.binding import Binding, BindingsMap
from textual.widget import Widget

from claws_tui.errors import explain
from claws_tui.team.status.needs_you import Need, NeedKind
from claws_tui.text import plain
from claws_tui.ui.context import AppContext
from claws_tui.ui.keys.action import Action
from claws_tui.ui.keys.actions import BY_ID, COMMANDS_TITLE, MAIN_SCOPES
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.main_screen.layout import MainLayout
from claws_tui.ui.widgets.message_box.box import MessageBox
from claws_tui.ui.widgets.virtual_list import VirtualList

# Two digits typed within this time are one pane's number.
NUMBER_SECONDS = 0.8


class MainScreen(MainLayout, inherit_bindings=False):
    def __init__(self, workstation: AppContext) -> None:
        super().__init__(workstation)
        # The pane number that was last typed, and when.
        self._digits = ("", 0.0)
        # The id of the entry of the Needs you list that was last opened.
        self._last_need = ""
        # The actions that need this screen's widgets. The others have a handler in `HANDLERS`.
        self.own_handlers: dict[str, Callable[[], Awaitable[None] | None]] = {
            "agent.message": self._write_to_agent,
            "agent.cancel": self._cancel,
            "app.palette": self._open_palette,
            "pane.attention": self._go_to_next_need,
            "pane.zoom": self._toggle_zoom,
            "pane.close": self._close_pane,
            "pane.left": lambda: self._step(-1),
            "pane.right": lambda: self._step(1),
            "pane.up": lambda: self.grid.step_vertically(-1),
            "pane.down": lambda: self.grid.step_vertically(1),
            "pane.next_page": lambda: self.grid.turn_page(1),
            "pane.previous_page": lambda: self.grid.turn_page(-1),
            "pane.next": lambda: self._tab(1),
            "pane.previous": lambda: self._tab(-1),
            "view.back": self._go_back,
            "view.panels": self._toggle_sidebar,
        }

    def bind_keys(self, keymap: Mapping[str, str]) -> None:
        """Binds this screen's keys.

        Textual's keymap is not used, since it decides by an action's default key whether the message box takes it.
        """
        digits = (Binding(digit, f"number('{digit}')", show=False) for digit in "0123456789")
        self._bindings = BindingsMap([*bindings(*MAIN_SCOPES, keymap=keymap), *digits])

    async def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        # Not needed for the first frame.
        from claws_tui.ui.handlers import view

        if chosen.rows is self.sidebar.needs:
            await self._open_need(chosen.item)
        elif chosen.rows is self.sidebar.tasks:
            view.board(self._workstation, self.action_context, chosen.item.task.id)
        elif chosen.rows is self.sidebar.inbox:
            view.inbox(self._workstation, self.action_context, chosen.item)
        elif chosen.rows is self.sidebar.queue:
            view.review(self._workstation, self.action_context, chosen.item.name)
        elif chosen.item.warning:
            await self.action_do("agent.details")
        else:
            await self.open_agent(chosen.item.agent.name)

    def on_virtual_list_moved(self) -> None:
        self.footer.refresh_view()

    # The message box

    def on_paste(self, event: events.Paste) -> None:
        """Starts a message to a pane's agent with text that was pasted into the pane."""
        self._write_to_agent()
        self.box.paste(event.text)

    async def on_message_box_left(self) -> None:
        await self.grid.go_to(self.grid.current)

    async def on_message_box_recipient_changed(self, change: MessageBox.RecipientChanged) -> None:
        await self._add_pane_for(change.name)
        if self.typing and change.name in self.grid.names:
            self.grid.current = change.name
            await self.grid.relayout()

    def on_message_box_feedback(self, feedback: MessageBox.Feedback) -> None:
        self._workstation.reload_team()
        self._workstation.show_message(feedback.text, feedback.title or "", feedback.is_error)

    async def on_message_box_action_requested(self, request: MessageBox.ActionRequested) -> None:
        # Not needed for the first frame.
        from claws_tui.ui.handlers import goal, message, models, view

        app = self._workstation
        match request.action:
            case "open_agent":
                await self.open_agent(request.argument)
            case "ask_new_goal":
                goal.new(app, self.action_context, request.argument)
            case "help":
                app.action_help(COMMANDS_TITLE)
            case "review":
                view.review(app, replace(self.action_context, agent=app.snapshot.agents.get(request.argument)))
            case "choose_model":
                models.choose_for_agent(app, request.argument)
            case "copy":
                self.app.copy_to_clipboard(plain(request.argument))
            case "search":
                message.search(app, self.box)
            case "editor":
                message.edit(app, self.box)
            case _:
                await self.action_do({"tmux": "view.tmux", "leave": "app.leave"}[request.action])

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "do" or bool(BY_ID[str(parameters[0])].when(self.action_context))

    async def action_do(self, action_id: str) -> None:
        """Runs the handler of one of this screen's actions. A failure is shown, and does not end the app."""
        try:
            if action_id not in self.own_handlers:
                # Not needed for the first frame.
                from claws_tui.ui.handlers.table import HANDLERS

                HANDLERS[action_id](self._workstation, self.action_context)
            elif pending := self.own_handlers[action_id]():
                await pending
        except Exception as error:
            self._workstation.show_error(explain(error))

    async def action_number(self, digit: str) -> None:
        """Goes to the pane of that number. A digit that quickly follows another extends the number."""
        earlier_digits, earlier_time = self._digits
        now = self._workstation.key_time
        number = earlier_digits + digit if now - earlier_time < NUMBER_SECONDS else digit
        if not 1 <= int(number) <= len(self.grid.names):
            number = digit
        if 1 <= int(number) <= len(self.grid.names):
            await self.grid.go_to(self.grid.names[int(number) - 1])
        self._digits = (number, now)

    def _open_palette(self) -> None:
        # Not needed for the first frame.
        from claws_tui.ui.dialogs.palette import Palette

        self.app.push_screen(Palette())

    async def run_if_valid(self, action_id: str) -> None:
        """Runs an action that was chosen in the palette, unless the team has changed so that it is not valid."""
        if self.check_action("do", (action_id,)):
            await self.action_do(action_id)

    async def run_in_log(self, name: str, action: Action) -> None:
        """Opens an agent's pane, and runs one of its log's actions."""
        await self.open_agent(name)
        pane = self.grid.panes.get(name)
        if pane and action.id == "log.search":
            # At once, so that the very next key is part of the search.
            pane.view.action_search()
        elif pane:
            # A pane that was on another page has no rows until it has been painted.
            pane.call_after_refresh(pane.view.run_action, action.name)

    def _write_to_agent(self) -> None:
        if agent := self.agent:
            self.write_to(agent.name)

    async def _cancel(self) -> None:
        """Handles Ctrl+C: copies a selection, ends a search, clears the draft, ends a `!command`, or interrupts."""
        if any(pane.has_focus_within and pane.view.handle_ctrl_c() for pane in self.grid.panes.values()):
            return
        if selected := self.get_selected_text():
            self.app.copy_to_clipboard(selected)
            self.clear_selection()
        elif not ((self.typing and self.box.clear_draft()) or self.box.cancel_command()):
            if self.check_action("do", ("agent.interrupt",)):
                await self.action_do("agent.interrupt")
            else:
                self.notify(f"Nothing to interrupt. {self._workstation.hint('app.leave', 'leaves').plain}.")

    async def _go_to_next_need(self) -> None:
        """Opens the entry after the one that was last opened. A focused pane's own comes first, if it is new."""
        needs = self._workstation.snapshot.needs
        ids = [need.id for need in needs]
        here = self._workstation.snapshot.need_of(self.grid.current) if self.grid.has_focus_within else None
        if here and here.kind in (NeedKind.QUESTION, NeedKind.PLAN) and here.id != self._last_need:
            await self._open_need(here)
        elif needs:
            await self._open_need(needs[(ids.index(self._last_need) + 1) % len(ids) if self._last_need in ids else 0])

    async def _open_need(self, need: Need) -> None:
        # Not needed for the first frame.
        from claws_tui.ui.handlers.needs import open_need

        self._last_need = need.id
        self.sidebar.needs.select(need.id)
        if need.agent:
            await self.open_agent(need.agent)
        open_need(self._workstation, self.action_context, need)

    async def _toggle_zoom(self) -> None:
        self.grid.zoomed = not self.grid.zoomed
        await self.open_agent(self.agent.name if self.agent else self.grid.current)
        self._place_sidebar()

    async def _go_back(self) -> None:
        if self.grid.zoomed:
            await self._toggle_zoom()
        elif self.sidebar.has_focus_within:
            await self.grid.go_to(self.grid.current)
        else:
            self.app.clear_notifications()
            self._workstation.show_away_summary(None)
            self._workstation.mark_read(self._workstation.snapshot.news)

    async def _close_pane(self) -> None:
        self._opened = [name for name in self._opened if not self.agent or name != self.agent.name]
        await self.team_changed([])

    async def _toggle_sidebar(self) -> None:
        self._sidebar_wanted = not self.sidebar.display
        self.grid.zoomed = False
        await self.grid.relayout(focus=self.sidebar.has_focus_within)
        self._place_sidebar()

    async def _step(self, by: int) -> None:
        """Goes to the pane before or after. From the sidebar, it goes to the current pane."""
        await self.grid.step(by if self.grid.has_focus_within else 0)

    async def _tab(self, by: int) -> None:
        """Moves the focus through the panes of every page, then the sidebar's panels, then the message box."""
        panels = self.sidebar.displayed_children if self.sidebar.display else ()
        stops: list[str | Widget] = [*self.grid.names, *panels, self.box]
        here: str | Widget = self.grid.current
        if self.typing:
            here = self.box
        elif self.focused is not None and self.focused in panels:
            here = self.focused
        there = stops[(stops.index(here) + by) % len(stops)] if here in stops else self.box
        if isinstance(there, str):
            await self.grid.go_to(there)
        elif there is self.box:
            self.box.focus_input()
        else:
            there.focus()
