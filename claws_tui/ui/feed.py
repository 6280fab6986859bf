"""Following a team's files with one watcher, off the event loop."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from textual.message import Message

from claws_tui.errors import ClawsError, explain
from claws_tui.state.events import Event
from claws_tui.state.folder import TeamFolder
from claws_tui.ui.picture import SnapshotReader, TeamSnapshot

STEP_MS = 25
TICK_SECONDS = 0.25
# How often to look for what no file tells of, such as every process having been killed at once.
PULSE_SECONDS = 3
GIT_REST_SECONDS = 1.5


@dataclass
class SnapshotChanged(Message):
    watcher: "TeamWatcher"
    snapshot: TeamSnapshot
    events: list[Event]


@dataclass
class LogsChanged(Message):
    # None means that any may have.
    paths: set[Path] | None


@dataclass
class AheadChanged(Message):
    watcher: "TeamWatcher"
    commits: dict[str, int]


@dataclass
class WatcherFailed(Message):
    problem: str


class TeamWatcher:
    def __init__(self, reader: SnapshotReader, post: Callable[[Message], object]) -> None:
        self._reader = reader
        self._post = post
        self._stop = threading.Event()
        self._reload_wanted = threading.Event()
        self._git_due = threading.Event()
        self._watcher = threading.Thread(target=self._follow, name="watcher", daemon=True)
        self._pulse: object = None

    def start(self) -> None:
        self._watcher.start()
        if team := self._reader.view.folder:
            threading.Thread(target=self._count_commits, args=(team,), name="commits", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
        self._git_due.set()
        # A thread that is inside the watcher's native code when Python exits would abort the process.
        if self._watcher.is_alive():
            self._watcher.join(5)

    def request_reload(self) -> None:
        """The user has changed something that may lie outside the watched folders."""
        self._reload_wanted.set()
        self._git_due.set()

    def _follow(self) -> None:
        complaint = None
        while not self._stop.is_set():
            try:
                self._follow_while_folders_last()
                complaint = None
            except Exception as error:
                # A folder that goes while the watch is being set up is no fault.
                if not isinstance(error, FileNotFoundError) and explain(error) != complaint:
                    self._post(WatcherFailed(complaint := explain(error)))
                self._stop.wait(1)

    def _follow_while_folders_last(self) -> None:
        folders = self._folders()
        self._publish(None)
        waiting: set[Path] = set()
        watching = False
        read_at = 0.0
        rest = 0.0
        pulse_at = time.monotonic()
        for paths in self._changes(folders):
            if self._folders() != folders or paths & set(folders):
                return
            if logs := {path for path in paths if path.suffix == ".log"}:
                self._post(LogsChanged(logs))
            waiting |= set(filter(self._reader.matters, paths))
            now = time.monotonic()
            if not watching:
                # Whatever changed between the first reading and the start of the watch.
                watching = True
                self._publish(None)
            elif (waiting or self._reload_wanted.is_set()) and now - read_at >= rest:
                worked = time.thread_time()
                self._publish(waiting)
                # A large, busy team is read less often, so that reading never crowds out the keyboard.
                # Only processor time counts: having waited for a slow disk is no reason to wait again.
                waiting = set()
                read_at = time.monotonic()
                rest = 5 * (time.thread_time() - worked)
            elif now - pulse_at >= (TICK_SECONDS if now - read_at < 2 else PULSE_SECONDS):
                pulse_at = now
                if (pulse := self._reader.pulse()) != self._pulse:
                    self._pulse = pulse
                    self.request_reload()

    def _folders(self) -> list[Path]:
        return [folder for folder in self._reader.view.watched() if folder.is_dir()]

    def _changes(self, folders: list[Path]) -> Iterator[set[Path]]:
        """What has changed, and an empty set on each tick on which nothing has."""
        if not folders:
            while not self._stop.wait(TICK_SECONDS):
                yield set()
            return
        try:
            yield from self._watch(folders, polling=None)
        except FileNotFoundError:
            raise
        except (OSError, RuntimeError):
            # The user's inotify instances or watches are used up.
            yield from self._watch(folders, polling=True)

    def _watch(self, folders: list[Path], polling: bool | None) -> Iterator[set[Path]]:
        import watchfiles

        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            step=STEP_MS,
            debounce=2 * STEP_MS,
            stop_event=self._stop,
            rust_timeout=int(TICK_SECONDS * 1000),
            yield_on_timeout=True,
            force_polling=polling,
        ):
            yield {Path(path) for _, path in changes}

    def _publish(self, paths: set[Path] | None) -> None:
        reader = self._reader
        before = self._reader.snapshot
        self._reload_wanted.clear()
        events = reader.new_events()
        if paths is None:
            reader.read_all()
        else:
            reader.read(paths)
        if paths is None or not reader.snapshot.own or any(not path.suffix for path in paths):
            self._post(LogsChanged(None))
        if events or reader.snapshot != before:
            self._post(SnapshotChanged(self, reader.snapshot, events))
            self._git_due.set()

    def _count_commits(self, team: TeamFolder) -> None:
        counted: dict[str, int] = {}
        while self._git_due.wait() and not self._stop.wait(GIT_REST_SECONDS):
            self._git_due.clear()
            commits: dict[str, int] = {}
            if any(agent.branch for agent in self._reader.snapshot.overview.agents):
                from claws_tui.team.merging import commits_ahead

                with contextlib.suppress(ClawsError, OSError):
                    commits = commits_ahead(team)
            if commits != counted:
                self._post(AheadChanged(self, counted := commits))
