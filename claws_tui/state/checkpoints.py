"""An agent's checkpoints: a journal of its turns and of each change that it made to a file, and those files' contents.

They are in the state folder and not in git, since they hold uncommitted secrets and classified files too.
"""

import hashlib
import json
import os
import stat
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from claws_tui.state import atomic_io, serialization
from claws_tui.state.folder import TeamFolder

MAX_FILE_BYTES = 64 * 1024**2

Version = str
"""A file's content: its mode in octal, a colon and a digest; or one of these two."""
ABSENT = ""
# It was ignored by git, too large, unreadable, or not a file or a link.
UNSAVED = "unsaved"


@dataclass(frozen=True)
class Change:
    # From the top of the workspace.
    path: str
    before: Version = ABSENT
    after: Version = ABSENT
    # It changed while the agent ran tests, so the user is as likely to have changed it.
    doubtful: bool = False
    # `before` has the mode that the file had, and not the one that git would give it.
    knows_mode: bool = False


@dataclass(frozen=True)
class Record:
    """One line of the journal. With a `number` it is a checkpoint: the moment before a turn, or before a rewind."""

    at: float = 0
    number: int = 0
    text: str = ""
    # The size of the transcript at a checkpoint.
    position: int = 0
    # The branch and the commit of the agent's checkout at a checkpoint.
    branch: str | None = None
    head: str | None = None
    # For a rewind: the checkpoint that it went to, and what it put back.
    rewound_to: int = 0
    files: bool = False
    conversation: bool = False
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class Before:
    """The files as they were before a call that is running, or that a crash cut short."""

    at: float = 0
    # By path from the top of the workspace.
    versions: dict[str, Version] = field(default_factory=dict)
    # For a command: its checkout, the commit that all other files there had, and the command itself.
    checkout: str | None = None
    head: str | None = None
    command: str = ""
    # What git ignored then, with a slash after each folder.
    ignored: tuple[str, ...] = ()
    # The modes of tracked files, by path from the top of the checkout.
    modes: dict[str, int] = field(default_factory=dict)


def folder(team: TeamFolder, name: str) -> Path:
    return team.agent(name) / "checkpoints"


def archived_folders(team: TeamFolder) -> list[Path]:
    return list(team.path.glob("archive/*/agents/*/checkpoints"))


def _before_path(team: TeamFolder, name: str) -> Path:
    return team.agent(name) / "before.jsonl"


def store_before(team: TeamFolder, name: str, before: Before) -> None:
    atomic_io.write_atomic(_before_path(team, name), _line(before), durable=False)


def read_before(team: TeamFolder, name: str) -> Before | None:
    return next(serialization.decode_each(Before, atomic_io.read_lines(_before_path(team, name))), None)


def drop_before(team: TeamFolder, name: str) -> None:
    _before_path(team, name).unlink(missing_ok=True)


@dataclass(frozen=True)
class Journal:
    team: TeamFolder
    name: str

    @property
    def _folder(self) -> Path:
        return folder(self.team, self.name)

    @property
    def _path(self) -> Path:
        return self._folder / "journal.jsonl"

    def lock(self) -> AbstractContextManager[None]:
        return atomic_io.locked(self._folder / "journal.lock")

    def read(self) -> list[Record]:
        return list(serialization.decode_each(Record, atomic_io.read_lines(self._path)))

    def last_turn(self) -> list[Record]:
        """Returns the last checkpoint and what follows it, without reading the rest."""
        found = []
        for record in serialization.decode_each(Record, atomic_io.read_lines_backwards(self._path)):
            found.append(record)
            if record.number:
                break
        return found[::-1]

    def next_number(self) -> int:
        return next((record.number for record in self.last_turn()), 0) + 1

    def append(self, record: Record) -> None:
        with self.lock():
            atomic_io.append_lines(self._path, _line(record))

    def replace(self, records: list[Record]) -> None:
        atomic_io.write_atomic(self._path, b"".join(map(_line, records)))

    def save(self, path: Path) -> Version:
        """Keeps what is at `path` now, and returns its version."""
        try:
            status = path.lstat()
            if stat.S_ISLNK(status.st_mode):
                return self.keep(status.st_mode, os.fsencode(os.readlink(path)))
            if stat.S_ISDIR(status.st_mode):
                return ABSENT
            if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES:
                return self.keep(status.st_mode, path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except PermissionError:
            return UNSAVED
        return UNSAVED

    def keep(self, mode: int, data: bytes) -> Version:
        version = f"{mode:o}:{hashlib.sha256(data).hexdigest()[:32]}"
        if not self.has(version):
            self._folder.mkdir(0o700, exist_ok=True)
            atomic_io.write_atomic(self.content_path(version), data, durable=False)
        return version

    def has(self, version: Version) -> bool:
        return version == ABSENT or (version != UNSAVED and self.content_path(version).exists())

    def content_path(self, version: Version) -> Path:
        return self._folder / "contents" / version.rpartition(":")[2]

    def content(self, version: Version) -> bytes:
        return b"" if version == ABSENT else self.content_path(version).read_bytes()

    def all_contents(self) -> list[Path]:
        return [self._folder / "contents" / name for name in atomic_io.names_in(self._folder / "contents")]


def mode_of(version: Version) -> int:
    return int(version.partition(":")[0], 8) if ":" in version else 0


def with_mode(version: Version, mode: int) -> Version:
    return f"{mode:o}:{version.partition(':')[2]}"


def is_regular(*versions: Version) -> bool:
    return all(stat.S_ISREG(mode_of(version)) for version in versions)


def _line(record: Record | Before) -> bytes:
    # Escaped, so that a file name which is not UTF-8 stays what it is.
    fields = {key: value for key, value in serialization.encode(record).items() if value}
    return json.dumps(fields).encode() + b"\n"
