"""What we have seen of a Claude Code team, kept in a private cache since Claude Code deletes it as it goes.

Each member's log is drawn from this.
"""

import contextlib
import hashlib
import os
import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path

from claws_tui.state import files
from claws_tui.state.events import Event
from claws_tui.state.files import Json
from claws_tui.state.tasks import Task, TaskState
from claws_tui.team.claude_code import records
from claws_tui.team.claude_code.folder import CLAUDE_LEAD, ClaudeFolder, file_name
from claws_tui.team.claude_code.records import Letter
from claws_tui.text import head_and_tail, one_line, plain

KEPT_SECONDS = 30 * 24 * 3600
_GREEN, _CYAN, _DIM = "\x1b[32m", "\x1b[36m", "\x1b[2m"
_KEPT_FIELDS = ("from", "text", "timestamp", "summary", "msg_id")


class Journal:
    def __init__(self, folder: ClaudeFolder) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "claws" / "claude-code"
        self.path = cache / hashlib.sha1(os.fsencode(folder.path)).hexdigest()[:16]
        self._folder, self._lock = folder, threading.Lock()
        self._offset = 0
        self._created: object = None
        self._letters: dict[str, Letter] = {}
        self._tasks: dict[str, Json] = {}
        self._events: list[Event] = []
        self._unread: set[str] = set()

    def log(self, member: str) -> Path:
        return self.path / f"{file_name(member)}.log"

    def letters(self) -> list[Letter]:
        """Oldest first. Mail that has left its inbox was delivered."""
        with self._lock:
            letters = [replace(each, read=each.id not in self._unread) for each in self._letters.values()]
        return sorted(letters, key=lambda letter: letter.timestamp)

    def events(self) -> list[Event]:
        with self._lock:
            return sorted(self._events, key=lambda event: event.at)

    def catch_up(self) -> None:
        """Writes only if there is news, or whoever watches the cache would wake itself for ever."""
        with self._lock:
            self._read_on()
            if not (news := self._news()):
                return
            try:
                self._make_folder()
                with files.locked(self.path / "journal.lock"):
                    self._read_on()
                    self._store(self._news())
            except OSError:
                # With nowhere to remember it, the team can still be shown as it is now.
                for entry in news:
                    self._apply(entry)

    def _make_folder(self) -> None:
        if not self.path.is_dir():
            for folder in (self.path.parent, self.path):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            for journal in self.path.parent.glob("*/journal.jsonl"):
                with contextlib.suppress(OSError):
                    if time.time() - journal.stat().st_mtime > KEPT_SECONDS:
                        shutil.rmtree(journal.parent)

    def _read_on(self) -> None:
        with contextlib.suppress(OSError):
            entries, self._offset = files.read_lines_from(self.path / "journal.jsonl", self._offset)
            for entry in entries:
                self._apply(entry)

    def _apply(self, entry: Json) -> None:
        if "created" in entry:
            if self._created is not None:
                self._letters, self._tasks, self._events = {}, {}, []
            self._created = entry["created"]
        elif "letter" in entry:
            letter = records.letter_from(entry["letter"], entry["to"])
            self._letters[letter.id] = letter
        elif "task" in entry:
            self._tasks[entry["task"]] = entry
            self._events.append(Event(entry["at"], entry["actor"], entry["kind"], entry["text"]))

    def _news(self) -> list[Json]:
        folder, news, unread = self._folder, list[Json](), set()
        created = (folder.config() or {}).get("createdAt") or self._created
        # Another team of the same name starts with a clean slate.
        same_team = self._created in (None, created)
        letters, tasks = (self._letters, self._tasks) if same_team else ({}, {})
        names = {file_name(member["name"]): member["name"] for member in folder.members()}
        for stem in folder.inbox_names():
            for raw in folder.letters(stem):
                letter = records.letter_from(raw, names.get(stem, stem))
                unread |= set() if letter.read else {letter.id}
                if letter.id not in letters:
                    kept = {key: raw[key] for key in _KEPT_FIELDS if key in raw}
                    news.append({"at": records.seconds_at(raw, "timestamp"), "to": letter.to, "letter": kept})
        # Mail that went with its whole inbox, as when the team is removed, was not delivered.
        left = (self._unread - unread) & letters.keys()
        self._unread = unread | {each for each in left if not folder.inbox(letters[each].to).exists()}
        news += filter(None, (_change(view.task, tasks.get(view.task.id)) for view in records.task_views(folder)))
        present = set(folder.task_ids())
        news += [_removal(last) for each, last in tasks.items() if each not in present and last["status"] != "removed"]
        start = [{"created": created}] if created != self._created else []
        return start + sorted(news, key=lambda entry: entry["at"])

    def _store(self, news: list[Json]) -> None:
        if news and "created" in news[0] and self._created is not None:
            for log in self.path.glob("*.log"):
                log.write_bytes(b"")
        files.append_lines(self.path / "journal.jsonl", b"".join(map(files.dump, news)))
        self._read_on()
        lines: dict[str, list[str]] = {}
        for entry in news:
            for member, colour, text in _shown(entry):
                lines.setdefault(member, []).extend(f"{colour}{line}\x1b[0m\n" for line in plain(text).split("\n"))
        for member, own in lines.items():
            files.append_lines(self.log(member), "".join(own).encode())


def _change(task: Task, last: Json | None) -> Json | None:
    if last and (last["status"], last["owner"]) == (task.status, task.owner):
        return None
    kind, verb = {
        TaskState.PENDING: ("task.reassigned", "was given") if task.owner else ("task.created", "listed"),
        TaskState.IN_PROGRESS: ("task.claimed", "claimed"),
        TaskState.COMPLETED: ("task.completed", "completed"),
    }[task.status]
    what = f"task #{task.id}: {one_line(task.subject)}"
    facts = {"task": task.id, "status": task.status, "owner": task.owner, "what": what, "at": task.updated_at}
    return facts | {"actor": task.owner or CLAUDE_LEAD, "kind": kind, "text": f"{verb} {what}"}


def _removal(last: Json) -> Json:
    return last | {"status": "removed", "at": time.time(), "kind": "task.deleted", "text": f"closed {last['what']}"}


def _shown(entry: Json) -> list[tuple[str, str, str]]:
    """In whose log, in which colour, and what."""
    if "task" in entry:
        return [(entry["actor"], _DIM, f"▸ {entry['text']}")]
    if "letter" not in entry:
        return []
    letter = records.letter_from(entry["letter"], entry["to"])
    text = head_and_tail(letter.text, 8000)
    sent = [(letter.sender, _GREEN, f"→ {letter.to}: {text}")] if letter.sender not in ("", letter.to) else []
    return [(letter.to, _CYAN, f"✉ {letter.sender}: {text}"), *sent]
