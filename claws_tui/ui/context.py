"""What screens, widgets and handlers may ask of the app, and the base classes of screens."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar, cast

from textual.binding import BindingType
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen, ScreenResultCallbackType

from claws_tui.state.events import Event
from claws_tui.state.folder import TeamFolder
from claws_tui.state.inbox import Message
from claws_tui.team.core.settings import Options
from claws_tui.team.status.team_view import TeamView
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.model.operation import Operation
from claws_tui.ui.model.snapshot import TeamSnapshot

T = TypeVar("T")

# What the app returns when the user has asked for the demo.
DEMO = "demo"


class AppContext(Protocol):
    """The app as the rest of `ui` sees it. `Workstation` implements it, and nothing below the app imports that."""

    snapshot: TeamSnapshot
    view: TeamView
    workspace: Path
    # Those that the workstation was started with, until it switches to another team.
    flags: Options
    # The valid part of the `keys` setting.
    keymap: Mapping[str, str]
    # Mistakes in the settings that only the workstation can see.
    setting_problems: Sequence[str]
    # For each teammate with a branch, how many of its commits are not merged.
    commits_ahead: Mapping[str, int]
    # The installed external agents. They are looked for only when there are no credentials.
    external_agents: Sequence[str]
    away_summary: str | None
    # The slow operations that are under way, oldest first.
    operations: list[Operation]

    @property
    def team(self) -> TeamFolder:
        """The team's folder. Raises `ClawsError` for a team that another program runs."""

    @property
    def key_time(self) -> float:
        """When the key that is being handled arrived, which may be well before its turn came."""

    def run_in_thread(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Runs `work` in a thread, then `done` or `failed` on the event loop. `failed` defaults to `show_error`."""

    def mutate(self, work: Callable[[], object]) -> None:
        """Runs `work`, which changes the team, in a thread, and passes its result to `report_change`."""

    def report_change(self, outcome: object) -> None:
        """Reloads the team, and shows `outcome` to the user unless it is empty."""

    def reload_team(self) -> None:
        """Reads the team again, after a change that may lie outside the watched folders."""

    async def switch_team(self, view: TeamView) -> None:
        """Shows another team, or an error if that team cannot be read."""

    def mark_read(self, messages: list[Message]) -> None:
        """Marks messages to the user as read."""

    def show_message(self, text: str, title: str = "", error: bool = False) -> None:
        """Shows short text in a toast, and long text in a dialog."""

    def show_error(self, text: str) -> None:
        """Shows text as `show_message` does, styled as an error."""

    def show_operations(self, operations: list[Operation]) -> None:
        """Sets the operations that are under way. Each has a banner, from which its dialog opens again."""

    def show_away_summary(self, text: str | None) -> None:
        """Sets or clears the banner that says what happened while the user was away."""

    def hint(self, action_id: str, label: str) -> Content:
        """Returns an action's key, as the user must press it now, followed by `label`."""

    def write_to(self, name: str) -> None:
        """Addresses the message box to an agent, and focuses it."""

    def start_taking_keys(self) -> None:
        """Releases the keys that were typed while the app was loading."""

    def toggle_theme(self) -> str:
        """Switches between the light and dark themes, and returns the new theme's name."""

    def action_help(self, section: str = "") -> None:
        """Opens the help screen, with the section of that title first."""

    async def action_leave(self) -> None:
        """Leaves the workstation, asking first if the team is running."""

    # These are Textual's own.

    def push_screen(self, screen: Screen[T], callback: ScreenResultCallbackType[T] | None = None) -> object: ...

    def call_from_thread(self, callback: Callable[[], object]) -> object: ...

    def notify(self, message: str, *, timeout: float | None = None) -> None: ...

    def suspend(self) -> AbstractContextManager[Any]: ...

    def exit(self, result: str | None = None) -> None: ...


def app_context(node: DOMNode) -> AppContext:
    """Returns the app that a screen or widget belongs to."""
    return cast(AppContext, node.app)


class LiveScreen(Screen[T]):
    """A screen that the app tells of changes to the team.

    One that is closed as it opens still gets its first events, though its widgets were never mounted. So a screen
    keeps each widget that it needs in an attribute, and does not look for it with `query_one`.
    """

    async def team_changed(self, events: list[Event]) -> None:
        """Called when the app has a new snapshot. `events` were recorded since the one before."""

    def commits_ahead_changed(self) -> None:
        """Called when the app has new counts of the branches' commits."""


class ClosableScreen(LiveScreen[T]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("dialog.close")

    @property
    def is_open(self) -> bool:
        return self in self.app.screen_stack

    def action_close(self) -> None:
        self.close()

    def close(self, result: T | None = None) -> None:
        """Closes this screen and any that opened on top of it. A second call does nothing."""
        if self.is_open:
            while self.app.screen is not self:
                self.app.pop_screen()
            self.dismiss(result)
