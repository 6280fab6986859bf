"""Follows a team's files with one watcher, off the event loop, and posts what changes to the app."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from textual.message import Message

from claws_tui.diagnostics import log_and_continue, log_failure
from claws_tui.errors import ClawsError, describe, explain
from claws_tui.state.events import Event
from claws_tui.state.folder import TeamFolder
from claws_tui.ui.model.snapshot import SnapshotReader, TeamSnapshot

STEP_MS = 25
TICK_SECONDS = 0.25
# How often to look for changes that write no file, such as every process having been killed at once.
POLL_SECONDS = 3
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
        self._unwatched_state: object = None
        # The failure that the user was last told of. One that recurs is reported only once.
        self._reported: str | None = None

    def start(self) -> None:
        self._watcher.start()
        if team := self._reader.view.folder:
            threading.Thread(target=self._follow_commits, args=(team,), name="commits", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
        self._git_due.set()
        # A thread that is inside the watcher's native code when Python exits would abort the process.
        if self._watcher.is_alive():
            self._watcher.join(5)

    def request_reload(self) -> None:
        """Reads the team again soon, for a change that may lie outside the watched folders."""
        self._reload_wanted.set()
        self._git_due.set()

    def _follow(self) -> None:
        while not self._stop.is_set():
            try:
                self._follow_while_folders_last()
                self._reported = None
            except FileNotFoundError:
                # A folder went while the watch was being set up.
                self._stop.wait(1)
            except Exception as error:
                self._report(error)
                self._stop.wait(1)

    def _report(self, error: Exception) -> None:
        if describe(error) != self._reported:
            self._reported = describe(error)
            self._post(WatcherFailed(explain(error)))

    def _follow_while_folders_last(self) -> None:
        """Publishes changes until a watched folder comes or goes, which needs a new watch."""
        folders = self._folders()
        self._publish(None)
        waiting: set[Path] = set()
        watching = False
        read_at = 0.0
        rest = 0.0
        polled_at = time.monotonic()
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
            elif now - polled_at >= (TICK_SECONDS if now - read_at < 2 else POLL_SECONDS):
                polled_at = now
                state = self._reader.unwatched_state()
                if state != self._unwatched_state:
                    self._unwatched_state = state
                    self.request_reload()

    def _folders(self) -> list[Path]:
        return [folder for folder in self._reader.view.watched() if folder.is_dir()]

    def _changes(self, folders: list[Path]) -> Iterator[set[Path]]:
        """Yields the paths that have changed, and an empty set on each tick on which none has."""
        if not folders:
            while not self._stop.wait(TICK_SECONDS):
                yield set()
            return
        try:
            yield from self._watch(folders, polling=None)
        except FileNotFoundError:
            raise
        except (OSError, RuntimeError) as error:
            # The user's inotify instances or watches are used up, so the folders are polled.
            log_failure("watch the team's folders", error)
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
        """Reads the changed paths, or everything if `paths` is None, and posts the result to the app."""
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

    def _follow_commits(self, team: TeamFolder) -> None:
        """Counts the branches' unmerged commits after each change, at most once in `GIT_REST_SECONDS`."""
        posted: dict[str, int] = {}
        while self._git_due.wait() and not self._stop.wait(GIT_REST_SECONDS):
            self._git_due.clear()
            try:
                commits = self._count_commits(team)
            except Exception as error:
                self._report(error)
                continue
            if commits != posted:
                posted = commits
                self._post(AheadChanged(self, commits))

    def _count_commits(self, team: TeamFolder) -> dict[str, int]:
        if any(agent.branch for agent in self._reader.snapshot.overview.agents):
            # GitPython is slow to load, and a team with no branches does without it.
            from claws_tui.team.checkouts.branches import commits_ahead

            with log_and_continue("count the branches' commits", ClawsError, OSError):
                return commits_ahead(team)
        return {}
