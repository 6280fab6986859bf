"""The main screen's widgets, kept in step with the team, and which of them has the focus."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.timer import Timer

from claws_tui.state.events import Event
from claws_tui.team.status.overview import AgentView
from claws_tui.ui.context import AppContext, LiveScreen
from claws_tui.ui.keys.action import ActionContext
from claws_tui.ui.keys.bindings import first_key_name
from claws_tui.ui.style import formatters
from claws_tui.ui.widgets.agent_pane import AgentPane
from claws_tui.ui.widgets.banners import banners
from claws_tui.ui.widgets.footer import Footer
from claws_tui.ui.widgets.header import Header
from claws_tui.ui.widgets.message_box.box import MessageBox
from claws_tui.ui.widgets.pane_grid import PaneGrid, sidebar_width
from claws_tui.ui.widgets.sidebar import Sidebar
from claws_tui.ui.widgets.text_label import TextLabel

# Below this width, the sidebar would leave no room for a pane.
SIDEBAR_MIN_WIDTH = 70


class MainLayout(LiveScreen[None], inherit_bindings=False):
    AUTO_FOCUS = ""

    def __init__(self, workstation: AppContext) -> None:
        super().__init__(id="_default")
        self._workstation = workstation
        self.header = Header()
        self.banners = TextLabel(id="notices")
        self.sidebar = Sidebar()
        self.grid = PaneGrid()
        self.footer = Footer()
        # The sub-agents that the user has opened as panes.
        self._opened: list[str] = []
        # None until the user chooses; the terminal's width decides until then.
        self._sidebar_wanted: bool | None = None
        self._ticker: Timer | None = None

    def compose(self) -> ComposeResult:
        self.box = MessageBox(self._workstation.view, self._workstation.flags, id="box")
        yield from (self.header, self.banners, Horizontal(self.sidebar, self.grid, id="body"), self.box, self.footer)

    async def on_mount(self) -> None:
        self._address_the_lead()
        await self.team_changed([])
        self._workstation.start_taking_keys()

    def _address_the_lead(self) -> None:
        if lead := self._workstation.snapshot.lead:
            self.box.recipient = lead
        self.box.focus_input()

    async def reset(self) -> None:
        """Starts afresh, after the app has switched to another team."""
        self._opened = []
        self.grid.zoomed = False
        self.box.view = self._workstation.view
        self._address_the_lead()
        await self.grid.clear()
        await self.team_changed([])

    async def team_changed(self, events: list[Event]) -> None:
        snapshot = self._workstation.snapshot
        self._opened = [name for name in self._opened if name in snapshot.agents]
        if self.box.recipient in self.grid.names and self.box.recipient not in snapshot.agents and snapshot.lead:
            # It was taken off the roster, or its goal has ended.
            self.box.recipient = snapshot.lead
        self.box.refusal = None if snapshot.anyone_running else snapshot.missing_credentials
        # With no credentials, the editor's default key chooses an external lead.
        self.box.offer_editor(snapshot.has_credentials or "message.editor" in self._workstation.keymap)
        self.box.cancel_key = first_key_name("agent.cancel", self._workstation.keymap)
        self._place_sidebar()
        await self.grid.show([*(agent.name for agent in snapshot.overview.agents), *self._opened])
        self.refresh_view()

    def refresh_view(self) -> None:
        """Shows the latest snapshot. Each part repaints only if what it shows has changed."""
        app = self._workstation
        self.header.refresh_view()
        self.banners.show(
            banners(
                app.snapshot, app.setting_problems, app.operations, app.away_summary, app.hint, self.app.size.width - 2
            )
        )
        self.sidebar.refresh_view()
        self.footer.labels = {"agent.approve": "approve", "agent.refuse": "changes"} if self.action_context.plan else {}
        self.footer.refresh_view()
        self._tick()

    def _tick(self) -> None:
        """Refreshes the panes' titles and the Team panel, and keeps a timer only while one shows a running time."""
        snapshot = self._workstation.snapshot
        for pane in self.grid.panes.values():
            if pane.is_mounted:
                pane.refresh_view()
        self.sidebar.tick()
        ticking = any(formatters.is_ticking(snapshot, agent) for agent in snapshot.agents.values())
        if ticking and self._ticker is None:
            self._ticker = self.set_interval(1, self._tick)
        elif not ticking and self._ticker is not None:
            self._ticker.stop()
            self._ticker = None

    def on_resize(self) -> None:
        self._place_sidebar()
        self.call_after_refresh(self.refresh_view)

    def _place_sidebar(self) -> None:
        wanted = self._sidebar_wanted
        if wanted is None:
            wanted = self.app.size.width >= SIDEBAR_MIN_WIDTH and not self._workstation.snapshot.is_alone
        shown = wanted and not self.grid.zoomed
        if self.sidebar.has_focus_within and not shown:
            self.box.focus_input()
        self.sidebar.display = shown
        self.grid.beside = sidebar_width(self.app.size, len(self._workstation.snapshot.overview.agents)) if shown else 0
        if shown and (self.sidebar.styles.width is None or self.sidebar.styles.width.cells != self.grid.beside):
            self.sidebar.styles.width = self.grid.beside

    # The focus

    @property
    def typing(self) -> bool:
        """Whether the message box has the focus."""
        return self.focused is None or self.box in self.focused.ancestors_with_self

    @property
    def agent(self) -> AgentView | None:
        """The agent that the keys act on."""
        name = self.box.recipient if self.typing else self.grid.current
        if self.focused is self.sidebar.team and (row := self.sidebar.team.current):
            name = row.agent.name
        return self._workstation.snapshot.agents.get(name)

    @property
    def action_context(self) -> ActionContext:
        pane = self.grid.panes.get(self.grid.current)
        at_pane = pane is not None and pane.view is self.focused and not pane.is_being_read
        app = self._workstation
        return ActionContext(app.snapshot, self.agent, at_pane, self.grid.paged, self.box.text, bool(app.operations))

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for pane in (node for node in event.widget.ancestors if isinstance(node, AgentPane)):
            if event.widget is self.focused:
                self.grid.current = pane.agent
                self.sidebar.team.select((pane.agent, None))
        self.refresh_view()

    async def open_agent(self, name: str) -> None:
        await self._add_pane_for(name)
        await self.grid.go_to(name)

    async def _add_pane_for(self, name: str) -> None:
        agent = self._workstation.snapshot.agents.get(name)
        if agent and agent.run and name not in self._opened:
            self._opened.append(name)
            await self.team_changed([])

    def write_to(self, name: str) -> None:
        self.box.recipient = name
        self.box.focus_input()
