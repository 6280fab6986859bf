"""What we have seen of a Claude Code team, kept in a private cache since Claude Code deletes it as it goes.

Each agent's log is drawn from this.
"""

import contextlib
import hashlib
import os
import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.state import atomic_io
from claws_tui.state.atomic_io import Json
from claws_tui.state.events import Event, EventKind
from claws_tui.state.tasks import Task, TaskState
from claws_tui.team.claude_code import convert
from claws_tui.team.claude_code.convert import ClaudeMessage
from claws_tui.team.claude_code.files import CLAUDE_LEAD, ClaudeFolder, file_name
from claws_tui.text import head_and_tail, one_line, plain

KEPT_SECONDS = 30 * 24 * 3600
_GREEN = "\x1b[32m"
_CYAN = "\x1b[36m"
_DIM = "\x1b[2m"
_RESET = "\x1b[0m"
_KEPT_FIELDS = ("from", "text", "timestamp", "summary", "msg_id")


class TeamCache:
    def __init__(self, folder: ClaudeFolder) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "claws" / "claude-code"
        self.path = cache / hashlib.sha1(os.fsencode(folder.path)).hexdigest()[:16]
        self._folder = folder
        self._lock = threading.Lock()
        self._offset = 0
        self._created: object = None
        self._messages: dict[str, ClaudeMessage] = {}
        self._tasks: dict[str, Json] = {}
        self._events: list[Event] = []
        self._unread: set[str] = set()

    def log(self, member: str) -> Path:
        return self.path / f"{file_name(member)}.log"

    def messages(self) -> list[ClaudeMessage]:
        """Returns every message seen, oldest first. One that has left its inbox was delivered."""
        with self._lock:
            messages = [replace(each, read=each.id not in self._unread) for each in self._messages.values()]
        return sorted(messages, key=lambda message: message.timestamp)

    def events(self) -> list[Event]:
        with self._lock:
            return sorted(self._events, key=lambda event: event.at)

    def catch_up(self) -> None:
        """Stores what has changed. Writes only if something has, or a watcher would wake itself for ever."""
        with self._lock:
            self._read_journal()
            entries = self._new_entries()
            if not entries:
                return
            try:
                self._make_folder()
                with atomic_io.locked(self.path / "journal.lock"):
                    self._read_journal()
                    self._store(self._new_entries())
            except OSError as error:
                diagnostics.log_failure(f"write the cache in {self.path}", error)
                # With nowhere to remember it, the team can still be shown as it is now.
                for entry in entries:
                    self._apply(entry)

    def _make_folder(self) -> None:
        """Makes this team's cache folder if it is missing, and then removes the old caches of other teams."""
        if not self.path.is_dir():
            for folder in (self.path.parent, self.path):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            for cache in self.path.parent.glob("*/journal.jsonl"):
                with diagnostics.log_and_continue(f"remove the old cache {cache.parent}", OSError):
                    if time.time() - cache.stat().st_mtime > KEPT_SECONDS:
                        shutil.rmtree(cache.parent)

    def _read_journal(self) -> None:
        """Applies the entries that any process has stored since the last call."""
        # This runs at every poll. `catch_up` logs a cache that cannot be used, when it has something to store.
        with contextlib.suppress(OSError):
            entries, self._offset = atomic_io.read_lines_from(self.path / "journal.jsonl", self._offset)
            for entry in entries:
                self._apply(entry)

    def _apply(self, entry: Json) -> None:
        if "created" in entry:
            if self._created is not None:
                self._messages.clear()
                self._tasks.clear()
                self._events.clear()
            self._created = entry["created"]
        elif "letter" in entry:
            message = convert.message_from(entry["letter"], entry["to"])
            self._messages[message.id] = message
        elif "task" in entry:
            self._tasks[entry["task"]] = entry
            data = {"task": entry["task"]}
            self._events.append(Event(entry["at"], entry["actor"], entry["kind"], entry["text"], data))

    def _new_entries(self) -> list[Json]:
        """Returns an entry for each thing in Claude Code's files that the journal lacks, oldest first."""
        created = (self._folder.config() or {}).get("createdAt") or self._created
        # Another team of the same name has nothing in common with what was seen.
        same_team = self._created in (None, created)
        entries = self._message_entries(self._messages if same_team else {})
        entries += self._task_entries(self._tasks if same_team else {})
        entries.sort(key=lambda entry: entry["at"])
        if created != self._created:
            entries.insert(0, {"created": created})
        return entries

    def _message_entries(self, seen: dict[str, ClaudeMessage]) -> list[Json]:
        """Returns an entry for each message that is not in `seen`, and updates which messages are unread."""
        folder = self._folder
        entries: list[Json] = []
        unread = set()
        names = {file_name(member["name"]): member["name"] for member in folder.members()}
        for stem in folder.inbox_names():
            for raw in folder.messages(stem):
                message = convert.message_from(raw, names.get(stem, stem))
                if not message.read:
                    unread.add(message.id)
                if message.id not in seen:
                    kept = {key: raw[key] for key in _KEPT_FIELDS if key in raw}
                    entries.append({"at": convert.seconds_at(raw, "timestamp"), "to": message.to, "letter": kept})
        # A message that went with its whole inbox, as when the team is removed, was not delivered.
        gone = (self._unread - unread) & seen.keys()
        self._unread = unread | {each for each in gone if not folder.inbox(seen[each].to).exists()}
        return entries

    def _task_entries(self, seen: dict[str, Json]) -> list[Json]:
        """Returns an entry for each task that has changed or gone since its last entry in `seen`."""
        changes = (_task_entry(view.task, seen.get(view.task.id)) for view in convert.task_views(self._folder))
        entries = [entry for entry in changes if entry]
        present = set(self._folder.task_ids())
        for task_id, last in seen.items():
            if task_id not in present and last["status"] != "removed":
                entries.append(_removal_entry(last))
        return entries

    def _store(self, entries: list[Json]) -> None:
        """Appends `entries` to the journal and to the agents' logs. A new team of the same name empties the logs."""
        if entries and "created" in entries[0] and self._created is not None:
            for log in self.path.glob("*.log"):
                log.write_bytes(b"")
        atomic_io.append_lines(self.path / "journal.jsonl", b"".join(map(atomic_io.dump, entries)))
        self._read_journal()
        lines: dict[str, list[str]] = {}
        for entry in entries:
            for member, color, text in _log_lines(entry):
                lines.setdefault(member, []).extend(f"{color}{line}{_RESET}\n" for line in plain(text).split("\n"))
        for member, own in lines.items():
            atomic_io.append_lines(self.log(member), "".join(own).encode())


def _task_entry(task: Task, last: Json | None) -> Json | None:
    """Returns an entry for `task`, or None if its status and owner are as in its `last` entry."""
    if last and (last["status"], last["owner"]) == (task.status, task.owner):
        return None
    pending = (EventKind.TASK_REASSIGNED, "was given") if task.owner else (EventKind.TASK_CREATED, "listed")
    kind, verb = {
        TaskState.PENDING: pending,
        TaskState.IN_PROGRESS: (EventKind.TASK_CLAIMED, "claimed"),
        TaskState.COMPLETED: (EventKind.TASK_COMPLETED, "completed"),
    }[task.status]
    what = f"task #{task.id}: {one_line(task.subject)}"
    facts = {"task": task.id, "status": task.status, "owner": task.owner, "what": what, "at": task.updated_at}
    return facts | {"actor": task.owner or CLAUDE_LEAD, "kind": kind, "text": f"{verb} {what}"}


def _removal_entry(last: Json) -> Json:
    text = f"closed {last['what']}"
    return last | {"status": "removed", "at": time.time(), "kind": EventKind.TASK_DELETED, "text": text}


def _log_lines(entry: Json) -> list[tuple[str, str, str]]:
    """Returns the agent, the color and the text of each log line for `entry`."""
    if "task" in entry:
        return [(entry["actor"], _DIM, f"▸ {entry['text']}")]
    if "letter" not in entry:
        return []
    message = convert.message_from(entry["letter"], entry["to"])
    text = head_and_tail(message.text, 8000)
    lines = [(message.to, _CYAN, f"✉ {message.sender}: {text}")]
    if message.sender not in ("", message.to):
        lines.append((message.sender, _GREEN, f"→ {message.to}: {text}"))
    return lines
