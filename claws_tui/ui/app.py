"""The workstation: it holds the latest picture of one team, and runs what the screens ask for off the event loop."""

import contextlib
import gc
import time
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any, ClassVar, TypeVar

from textual import events
from textual.app import App
from textual.content import Content
from textual.notifications import Notify, SeverityLevel

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError, explain
from claws_tui.state import inbox
from claws_tui.state.events import Event, EventKind
from claws_tui.state.folder import TeamFolder, find_workspace
from claws_tui.state.inbox import Message
from claws_tui.state.last_seen import Seen, seen_file
from claws_tui.team.settings import Options, is_unattended, store_options
from claws_tui.team.view import TeamView
from claws_tui.text import head_and_tail, one_line, plain
from claws_tui.ui import attention, digest, look
from claws_tui.ui.actions import MAIN_SCOPES
from claws_tui.ui.base import LiveScreen
from claws_tui.ui.feed import AheadChanged, Feed, FeedFailed, LogsChanged, PictureChanged
from claws_tui.ui.key_order import KeyOrder
from claws_tui.ui.keys import is_printable, key_name, keys_of
from claws_tui.ui.main_screen import MainScreen
from claws_tui.ui.picture import Reader

T = TypeVar("T")

# What the app returns when the user has asked for the demo.
DEMO = "demo"
# A terminal that has been out of focus this long counts as the user having been away.
AWAY_SECONDS = 120


class Workstation(App[str], inherit_bindings=False):
    TITLE = "claws"
    CSS_PATH: ClassVar[list[str | PurePath]] = [look.stylesheet("app"), look.stylesheet("main")]
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, view: TeamView, options: Options | None = None) -> None:
        if options and view.folder:
            store_options(view.folder, options)
        self._take(view)
        super().__init__()
        self.animation_level = "none"
        self.workspace = view.folder.workspace if view.folder else find_workspace(Path.cwd())
        self.keymap: dict[str, str] = {}
        # Mistakes in the settings that only the workstation can see.
        self.problems: list[str] = []
        self.outside_agents: list[str] = []
        self._applied: object = None
        self._left: Seen | None = None
        for theme in look.THEMES:
            self.register_theme(theme)
        self.key_order, self.main = KeyOrder(self), MainScreen()
        self._apply_settings()

    def _take(self, view: TeamView) -> None:
        reader = Reader(view)
        self.view, self.picture, self.feed = view, reader.picture, Feed(reader, self.post_message)
        self.ahead: dict[str, int] = {}
        self.digest: str | None = None

    @property
    def team(self) -> TeamFolder:
        if self.view.folder is None:
            raise ClawsError("This team belongs to another program. It can be watched, messaged and given tasks.")
        return self.view.folder

    def get_default_screen(self) -> MainScreen:
        return self.main

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return look.shades(self.current_theme.dark)

    def on_ready(self) -> None:
        if self.keymap:
            self._bind_other_keys()
        self._follow()
        if not self.is_headless:
            # What start-up made lives as long as we do, and walking it would make collections long enough to feel.
            gc.freeze()
            gc.enable()

    def _follow(self) -> None:
        self.feed.start()
        if self.view.folder and (seen := seen_file(self.view.folder).read()):
            self._catch_up(seen)
        if not self.picture.has_credentials:
            self.perform(self._installed_agents, self._offer_outside_agents)

    def _installed_agents(self) -> list[str]:
        from claws_tui.config.outside_agents import installed

        return installed(self.picture.settings)

    def _offer_outside_agents(self, models: list[str]) -> None:
        self.outside_agents = models
        self.main.look_again()

    def on_unmount(self) -> None:
        self.feed.stop()
        digest.remember(self.view.folder, self.picture)

    async def switch_team(self, view: TeamView) -> None:
        feed, team, picture = self.feed, self.view.folder, self.picture
        try:
            if view.folder:
                view.folder.check_format()
            self._take(view)
        except (ClawsError, OSError) as error:
            return self.complain(explain(error))
        feed.stop()
        digest.remember(team, picture)
        await self.main.start_over()
        return self._follow()

    # Following the team

    async def on_picture_changed(self, change: PictureChanged) -> None:
        if change.feed is not self.feed or not self.is_running:
            return
        before, self.picture = self.picture, change.picture
        self._apply_settings()
        await self._tell_screens(change.events)
        letters = self.picture.letters
        self.mark_read([message for message in self.picture.unread if message not in letters])
        for event in change.events:
            if event.kind == EventKind.STATE_DAMAGED:
                self.notify(f"claws {event.text}.", title="A state file was damaged", severity="warning", timeout=20)
        if (calls := attention.calls(before, self.picture, change.events)) and self.picture.settings.notifications:
            self.call_user("; ".join(calls))

    async def _tell_screens(self, news: list[Event]) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, LiveScreen) and screen.is_mounted and screen.is_running:
                await screen.team_changed(news)

    def on_logs_changed(self, change: LogsChanged) -> None:
        for pane in self.main.grid.panes.values():
            if pane.is_mounted and (change.paths is None or pane.path in change.paths):
                pane.log_changed(may_be_gone=change.paths is None)

    def on_ahead_changed(self, change: AheadChanged) -> None:
        if change.feed is self.feed:
            self.ahead = change.commits
            self.main.look_again()
            for screen in self.screen_stack:
                if isinstance(screen, LiveScreen) and screen.is_mounted and screen.is_running:
                    screen.ahead_changed()

    def on_feed_failed(self, failure: FeedFailed) -> None:
        self.complain(f"The team's files cannot be read, so the screen may be out of date. {failure.problem}")

    def _apply_settings(self) -> None:
        settings = self.picture.settings
        if self._applied == (settings.theme, settings.keys):
            return
        self._applied, self.keymap, self.problems = (settings.theme, settings.keys), {}, []
        if settings.keys:
            from claws_tui.ui.keymap import checked

            self.keymap, self.problems = checked(settings.keys)
        self.main.bind_keys(self.keymap)
        if self.is_running:
            self._bind_other_keys()
        theme = (settings.theme or "dark").lower()
        if theme not in self.available_themes:
            self.problems.append(f"theme: there is no theme '{one_line(theme, 40)}'. Use dark or light.")
        self.theme = theme if theme in self.available_themes else "dark"

    def _bind_other_keys(self) -> None:
        self.set_keymap({name: keys for name, keys in self.keymap.items() if name.split(".")[0] not in MAIN_SCOPES})

    async def on_event(self, event: events.Event) -> None:
        if self.key_order.admits(event):
            await super().on_event(event)

    def mark_read(self, messages: list[Message]) -> None:
        team = self.view.folder
        # While `claws run` has the team, the user's mail is for it to print.
        if team and messages and not is_unattended(team):
            self.perform(lambda: inbox.mark_read(team, USER, [message.id for message in messages]))

    def call_user(self, text: str) -> None:
        self.bell()
        if self._driver is not None and not self.is_headless:
            self._driver.write(attention.notification(self.picture.overview.name, text))

    def on_app_blur(self) -> None:
        self._left = digest.seen_now(self.picture)

    def on_app_focus(self) -> None:
        left, self._left = self._left, None
        if left and time.time() - left.at >= AWAY_SECONDS:
            self._catch_up(left)

    def _catch_up(self, seen: Seen) -> None:
        view, picture = self.view, self.picture
        self.perform(lambda: digest.digest(view, picture, seen), self.show_digest)

    def show_digest(self, text: str | None) -> None:
        self.digest = text
        self.main.look_again()

    # For the screens

    def perform(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Run `work` in a thread, then `done` or `failed` on the event loop. By default a failure is a toast."""

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                self.call_later(failed or self.complain, explain(error))
            else:
                if done:
                    self.call_later(done, result)

        self.run_worker(run, thread=True, description="an operation")

    def change(self, work: Callable[[], object]) -> None:
        """Change the team, and tell the user whatever `work` returns."""
        self.perform(work, self.changed)

    def changed(self, outcome: object) -> None:
        self.feed.poke()
        if outcome:
            self.tell(str(outcome))

    def tell(self, text: str, title: str = "", error: bool = False) -> None:
        """In a toast if it is short, and otherwise in a dialog."""
        if text.count("\n") < 3 and len(text) <= 400:
            seconds = max(10 if error or title else 4, len(text) / 20)
            self.notify(text, title=title, severity="error" if error else "information", timeout=seconds)
        else:
            from claws_tui.ui.dialogs.dialog import Report

            body = look.prose(head_and_tail(text, 100_000), look.BAD if error else "")
            self.push_screen(Report(title or ("That did not work" if error else "Done"), body))

    def complain(self, text: str) -> None:
        self.tell(text, error=True)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Whoever calls this, the text stays text."""
        super().notify(plain(message), title=one_line(title), severity=severity, timeout=timeout, markup=False)

    def on_notify(self, toast: Notify) -> None:
        """A toast's time counts from when it can be shown. On a busy machine it could otherwise run out unseen."""
        toast.notification.raised_at = time.time()

    def hint(self, action_id: str, label: str) -> Content:
        """An action's key and a few words. While the user is typing, a letter works only after Escape."""
        keys = keys_of(action_id, self.keymap)
        key = key_name(keys[0])
        if self.main.typing:
            key = next((key_name(each) for each in keys if not is_printable(each)), f"esc {key}")
        return look.joined(look.words(key, look.KEY), look.words(label, look.MUTED))

    def hang_up(self, *_: Any) -> None:
        """The terminal has gone, or we were told to end. The team goes on."""
        digest.remember(self.view.folder, self.picture)
        with contextlib.suppress(RuntimeError):
            if self._loop is not None:
                self._loop.call_soon_threadsafe(self.exit)
