"""Where Claude Code keeps a team, and how to read and lock its files beside it."""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claws_tui import diagnostics
from claws_tui.errors import ClawsError
from claws_tui.polling import wait_until
from claws_tui.state import atomic_io
from claws_tui.state.atomic_io import Json
from claws_tui.state.tasks import is_id

CLAUDE_LEAD = "team-lead"
# Claude Code breaks a lock of about this age, so one that is older has no holder.
STALE_LOCK_SECONDS = 10
TORN_FILE_SECONDS = 1


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser().absolute()


def file_name(name: str) -> str:
    """Returns an agent's name as it can stand in a path."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)[:200]


@dataclass(frozen=True)
class ClaudeFolder:
    home: Path
    name: str
    # Claude Code writes in place, so a file that does not parse is taken to be as it was last seen.
    _last_valid: dict[Path, Any] = field(default_factory=dict, compare=False)

    @property
    def path(self) -> Path:
        return self.home / "teams" / self.name

    @property
    def tasks_path(self) -> Path:
        return self.home / "tasks" / self.name

    def inbox(self, member: str) -> Path:
        return self.path / "inboxes" / f"{file_name(member)}.json"

    def task_path(self, task_id: str) -> Path:
        return self.tasks_path / f"{task_id}.json"

    def _read(self, path: Path, kind: type) -> Any:
        try:
            value = json.loads(path.read_bytes())
            if isinstance(value, kind):
                self._last_valid[path] = value
        except (FileNotFoundError, NotADirectoryError):
            self._last_valid.pop(path, None)
        except (OSError, ValueError, RecursionError):
            # Most likely it is half-written, and the next poll reads it whole.
            pass
        return self._last_valid.get(path)

    def config(self) -> Json | None:
        config: Json | None = self._read(self.path / "config.json", dict)
        return config

    def members(self) -> list[Json]:
        """Returns the roster's entries, the lead first. If the roster cannot be read, the inboxes give the names."""
        listed = (self.config() or {}).get("members")
        if not isinstance(listed, list):
            listed = [{"name": name} for name in self.inbox_names()]
        by_name: dict[str, Json] = {CLAUDE_LEAD: {"name": CLAUDE_LEAD}}
        by_name |= {each["name"]: each for each in listed if isinstance(each, dict) and text_at(each, "name")}
        return list(by_name.values())

    def inbox_names(self) -> list[str]:
        return _stems(self.path / "inboxes")

    def messages(self, member: str) -> list[Json]:
        return [each for each in self._read(self.inbox(member), list) or [] if isinstance(each, dict)]

    def task_ids(self) -> list[str]:
        return sorted(filter(is_id, _stems(self.tasks_path)), key=int)

    def task(self, task_id: str) -> Json | None:
        task: Json | None = self._read(self.task_path(task_id), dict)
        return task


def _stems(folder: Path) -> list[str]:
    return sorted(name.removesuffix(".json") for name in atomic_io.names_in(folder) if name.endswith(".json"))


def text_at(raw: Json, key: str) -> str:
    """Returns the value at `key` as text, or "" if it is neither text nor a whole number."""
    value = raw.get(key)
    return str(value) if type(value) in (str, int) else ""


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds Claude Code's lock on `path`, a directory. Claude Code waits under a second for it, so be brief."""
    lock = path.with_name(f"{path.name}.lock")

    def take() -> bool:
        try:
            lock.mkdir()
        except FileExistsError:
            # The holder may release the lock at any moment.
            with contextlib.suppress(OSError):
                if time.time() - lock.stat().st_mtime > STALE_LOCK_SECONDS:
                    lock.rmdir()
            return False
        return True

    if not wait_until(take, STALE_LOCK_SECONDS * 1.5):
        raise ClawsError(f"Claude Code is holding {lock}, so {path.name} was not changed. Try again.")
    try:
        yield
    finally:
        with diagnostics.log_and_continue(f"release {lock}", OSError):
            lock.rmdir()


def write(path: Path, value: object) -> None:
    """Replaces the JSON file at `path`, and keeps its permissions."""
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o600
    # ASCII escapes keep whatever was there, a lone surrogate too. No fsync: it would hold the lock too long.
    atomic_io.write_atomic(path, json.dumps(value, indent=2).encode(), durable=False, mode=mode)


def append_to(path: Path, item: object, key: str | None = None) -> None:
    """Adds `item` to the list that the file is, or has under `key`. Everything else in the file is kept."""

    def attempt() -> bool:
        with locked(path):
            try:
                data = path.read_bytes()
            except FileNotFoundError:
                if key:
                    # Claude Code has deleted the task, so there is nothing to add to.
                    return True
                data = b""
            try:
                value = json.loads(data.strip() or b"[]")
                items = value.setdefault(key, []) if key else value
                items.append(item)
            except (ValueError, AttributeError, RecursionError):
                return False
            write(path, value)
            return True

    if not wait_until(attempt, TORN_FILE_SECONDS):
        raise ClawsError(f"{path} is half-written or damaged, so it was left alone. Try again in a moment.")
