"""The Textual app. It holds the latest snapshot of one team, and implements `AppContext` for the screens."""

import contextlib
import gc
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import ClassVar, TypeVar

from textual import events
from textual.app import App
from textual.content import Content
from textual.notifications import Notify, SeverityLevel
from textual.worker import WorkerFailed

from claws_tui import diagnostics
from claws_tui.config.names import USER
from claws_tui.errors import ClawsError, explain, is_bug
from claws_tui.state import inbox
from claws_tui.state.events import Event, EventKind
from claws_tui.state.folder import TeamFolder, find_workspace
from claws_tui.state.inbox import Message
from claws_tui.state.last_seen import Seen, seen_file
from claws_tui.team.core import supervision
from claws_tui.team.core.settings import Options, is_unattended, store_options
from claws_tui.team.status.team_view import TeamView
from claws_tui.text import head_and_tail, one_line, plain
from claws_tui.ui.app import away_summary, escape_habit, notifications, preload
from claws_tui.ui.app.input_queue import InputQueue, as_text
from claws_tui.ui.context import LiveScreen
from claws_tui.ui.keys.actions import BY_ID, MAIN_SCOPES
from claws_tui.ui.keys.bindings import is_printable, key_name, keys_of
from claws_tui.ui.main_screen.screen import MainScreen
from claws_tui.ui.model.operation import Operation
from claws_tui.ui.model.snapshot import SnapshotReader
from claws_tui.ui.model.watcher import AheadChanged, LogsChanged, SnapshotChanged, TeamWatcher, WatcherFailed
from claws_tui.ui.style.content import inline, joined, multiline
from claws_tui.ui.style.theme import BAD, KEY, MUTED, THEMES, shades, stylesheet

T = TypeVar("T")

# A terminal that has been out of focus this long counts as the user having been away.
AWAY_SECONDS = 120


class Workstation(App[str], inherit_bindings=False):
    TITLE = "claws"
    CSS_PATH: ClassVar[list[str | PurePath]] = [stylesheet("app"), stylesheet("main")]
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, view: TeamView, options: Options | None = None) -> None:
        if options and view.folder:
            store_options(view.folder, options)
        self._load_team(view)
        self.flags: Options = options or {}
        super().__init__()
        self.animation_level = "none"
        self.workspace = view.folder.workspace if view.folder else find_workspace(Path.cwd())
        self.keymap: Mapping[str, str] = {}
        self.setting_problems: Sequence[str] = []
        self.external_agents: Sequence[str] = []
        self.operations: list[Operation] = []
        self._applied_settings: object = None
        self._seen_at_blur: Seen | None = None
        # What is printed once the terminal is restored, if an exception ends the app.
        self._crash_report: str | None = None
        for theme in THEMES:
            self.register_theme(theme)
        self.input_queue = InputQueue(self)
        self.main = MainScreen(self)
        self._apply_settings()

    def _load_team(self, view: TeamView) -> None:
        reader = SnapshotReader(view)
        self.view = view
        self.snapshot = reader.snapshot
        self._watcher = TeamWatcher(reader, self.post_message)
        self.commits_ahead: Mapping[str, int] = {}
        self.away_summary: str | None = None

    def get_default_screen(self) -> MainScreen:
        return self.main

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return shades(self.current_theme.dark)

    def on_ready(self) -> None:
        if self.keymap:
            self._bind_other_keys()
        self._start_watching()
        if not self.is_headless:
            # What start-up made lives as long as the app, and walking it would make collections long enough to feel.
            gc.freeze()
            gc.enable()
            self.set_timer(preload.DELAY_SECONDS, lambda: self.run_in_thread(preload.preload))

    def _start_watching(self) -> None:
        self._watcher.start()
        if self.view.folder and (seen := seen_file(self.view.folder).read()):
            self._summarize_since(seen)
        if not self.snapshot.has_credentials:
            self.run_in_thread(self._find_external_agents, self._offer_external_agents)
        elif self.view.folder and not self.is_headless:
            supervision.start_standby(self.view.folder)

    def _find_external_agents(self) -> list[str]:
        # Not needed for the first frame.
        from claws_tui.config.external_agents import installed

        return installed(self.snapshot.settings)

    def _offer_external_agents(self, models: list[str]) -> None:
        self.external_agents = models
        self.main.refresh_view()

    async def on_event(self, event: events.Event) -> None:
        if self.input_queue.admits(event):
            await super().on_event(as_text(event, self.focused) if isinstance(event, events.Key) else event)

    def on_message_box_left(self) -> None:
        escape_habit.watch(self, self.main, self.input_queue)

    # Ending

    def on_unmount(self) -> None:
        self._watcher.stop()
        away_summary.record_seen(self.view.folder, self.snapshot)

    def hang_up(self) -> None:
        """Ends the app from a signal handler, when the terminal has gone or on SIGTERM. The team goes on."""
        away_summary.record_seen(self.view.folder, self.snapshot)
        if self._loop is not None:
            # The loop is closed if the app has ended already.
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self.exit)

    def _handle_exception(self, error: Exception) -> None:
        """Logs an exception on which Textual is about to end the app. Textual has no public hook for this."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        report = explain(cause)
        if not is_bug(cause):
            # The error itself is foreseen, but failing to catch it is a bug.
            report += f"\nEnding on that is a bug in claws. The traceback is in {diagnostics.log_bug(cause)}"
        self._crash_report = self._crash_report or f"The workstation has ended, but not the team. {report}"
        super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        """Prints the crash report in place of Textual's traceback, whose local variables could show secrets."""
        if self._crash_report:
            self._exit_renderables.clear()
            self.error_console.out(plain(self._crash_report), highlight=False)
            self._crash_report = None
        super()._print_error_renderables()

    # Following the team

    async def on_snapshot_changed(self, change: SnapshotChanged) -> None:
        if change.watcher is not self._watcher or not self.is_running:
            return
        before = self.snapshot
        self.snapshot = change.snapshot
        self._apply_settings()
        if before.overview.goal.id not in ("", self.snapshot.overview.goal.id):
            self.away_summary = None
        await self._update_screens(change.events)
        shown = {message.id for message in self.snapshot.new_messages}
        self.mark_read([message for message in self.snapshot.unread if message.id not in shown])
        for event in change.events:
            if event.kind == EventKind.STATE_DAMAGED:
                self.notify(f"claws {event.text}.", title="A state file was damaged", severity="warning", timeout=20)
        alerts = notifications.alerts(before, self.snapshot, change.events)
        if alerts and self.snapshot.settings.notifications:
            self.alert_user("; ".join(alerts))

    async def _update_screens(self, new_events: list[Event]) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, LiveScreen) and screen.is_mounted and screen.is_running:
                await screen.team_changed(new_events)

    def on_logs_changed(self, change: LogsChanged) -> None:
        for pane in self.main.grid.panes.values():
            if pane.is_mounted and (change.paths is None or pane.path in change.paths):
                pane.log_changed(may_be_gone=change.paths is None)

    def on_ahead_changed(self, change: AheadChanged) -> None:
        if change.watcher is self._watcher:
            self.commits_ahead = change.commits
            self.main.refresh_view()
            for screen in self.screen_stack:
                if isinstance(screen, LiveScreen) and screen.is_mounted and screen.is_running:
                    screen.commits_ahead_changed()

    def on_watcher_failed(self, failure: WatcherFailed) -> None:
        self.show_error(f"The team's files cannot be read, so the screen may be out of date. {failure.problem}")

    def _apply_settings(self) -> None:
        settings = self.snapshot.settings
        if self._applied_settings == (settings.theme, settings.keys):
            return
        self._applied_settings = (settings.theme, settings.keys)
        self.keymap = {}
        problems: list[str] = []
        if settings.keys:
            # Most people remap no key, so their first frame does without this.
            from claws_tui.ui.keys.validate import validate_keymap

            self.keymap, problems = validate_keymap(settings.keys)
        self.main.bind_keys(self.keymap)
        if self.is_running:
            self._bind_other_keys()
        theme = (settings.theme or "dark").lower()
        if theme not in self.available_themes:
            problems.append(f"theme: there is no theme '{one_line(theme, 40)}'. Use dark or light.")
            theme = "dark"
        self.setting_problems = problems
        self.theme = theme

    def _bind_other_keys(self) -> None:
        """Gives Textual the remapped keys, except those of the main screen, which binds its own."""
        self.set_keymap({name: keys for name, keys in self.keymap.items() if BY_ID[name].scope not in MAIN_SCOPES})

    def alert_user(self, text: str) -> None:
        """Rings the bell, and asks the terminal for a desktop notification."""
        self.bell()
        if self._driver is not None and not self.is_headless:
            self._driver.write(notifications.notification(self.snapshot.overview.name, text))

    def on_app_blur(self) -> None:
        self._seen_at_blur = away_summary.seen_now(self.snapshot)

    def on_app_focus(self) -> None:
        seen = self._seen_at_blur
        self._seen_at_blur = None
        if seen and time.time() - seen.at >= AWAY_SECONDS:
            self._summarize_since(seen)

    def _summarize_since(self, seen: Seen) -> None:
        view = self.view
        snapshot = self.snapshot
        self.run_in_thread(lambda: away_summary.summarize(view, snapshot, seen), self.show_away_summary)

    def on_notify(self, toast: Notify) -> None:
        """Starts a toast's time from when it can be shown. On a busy machine it could otherwise run out unseen."""
        toast.notification.raised_at = time.time()

    # `AppContext`, which documents these

    @property
    def team(self) -> TeamFolder:
        if self.view.folder is None:
            raise ClawsError("This team belongs to another program. It can be watched, messaged and given tasks.")
        return self.view.folder

    @property
    def key_time(self) -> float:
        return self.input_queue.typed_at

    def run_in_thread(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        def run() -> None:
            try:
                result = work()
            except Exception as error:
                self.call_later(failed or self.show_error, explain(error))
            else:
                if done:
                    self.call_later(done, result)

        self.run_worker(run, thread=True, description="an operation")

    def mutate(self, work: Callable[[], object]) -> None:
        self.run_in_thread(work, self.report_change)

    def report_change(self, outcome: object) -> None:
        self.reload_team()
        if outcome:
            self.show_message(str(outcome))

    def reload_team(self) -> None:
        self._watcher.request_reload()

    async def switch_team(self, view: TeamView) -> None:
        old_watcher = self._watcher
        old_team = self.view.folder
        old_snapshot = self.snapshot
        try:
            if view.folder:
                view.folder.check_format()
            self._load_team(view)
        except (ClawsError, OSError) as error:
            self.show_error(explain(error))
            return
        old_watcher.stop()
        if old_team:
            supervision.end_standby(old_team)
        self.flags = {}
        away_summary.record_seen(old_team, old_snapshot)
        await self.main.reset()
        self._start_watching()

    def mark_read(self, messages: list[Message]) -> None:
        team = self.view.folder
        # While `claws run` has the team, it prints the user's messages, so they must stay unread.
        if team and messages and not is_unattended(team):
            self.run_in_thread(lambda: inbox.mark_read(team, USER, [message.id for message in messages]))

    def show_message(self, text: str, title: str = "", error: bool = False) -> None:
        if text.count("\n") < 3 and len(text) <= 400:
            seconds = max(10 if error or title else 4, len(text) / 20)
            self.notify(text, title=title, severity="error" if error else "information", timeout=seconds)
        else:
            # Not needed for the first frame.
            from claws_tui.ui.dialogs.base import TextDialog

            body = multiline(head_and_tail(text, 100_000), BAD if error else "")
            self.push_screen(TextDialog(title or ("That did not work" if error else "Done"), body))

    def show_error(self, text: str) -> None:
        self.show_message(text, error=True)

    def show_operations(self, operations: list[Operation]) -> None:
        self.operations = operations
        self.main.refresh_view()

    def show_away_summary(self, text: str | None) -> None:
        self.away_summary = text
        self.main.refresh_view()

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Shows a toast. Its text is never read as markup, whatever the caller asks for."""
        super().notify(plain(message), title=one_line(title), severity=severity, timeout=timeout, markup=False)

    def hint(self, action_id: str, label: str) -> Content:
        has_key = self.keymap.get(action_id) != ""
        keys = keys_of(action_id if has_key else "app.palette", self.keymap)
        key = key_name(keys[0])
        if self.main.typing:
            # The message box takes printable keys as text, so they work only after Escape.
            key = next((key_name(each) for each in keys if not is_printable(each)), f"esc {key}")
        return joined(inline(key, KEY), inline(label, MUTED))

    def write_to(self, name: str) -> None:
        self.main.write_to(name)

    def start_taking_keys(self) -> None:
        self.input_queue.release_next()

    def toggle_theme(self) -> str:
        self.theme = "light" if self.current_theme.dark else "dark"
        return self.theme

    def action_help(self, section: str = "") -> None:
        # Not needed for the first frame.
        from claws_tui.ui.screens.help import Help

        self.push_screen(Help(section))

    async def action_leave(self) -> None:
        await self.main.action_do("app.leave")
