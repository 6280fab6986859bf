"""One record in one JSON file, with its lock."""

import dataclasses
import functools
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Generic, TypeVar

from claws_tui.errors import is_disk_full
from claws_tui.state import atomic_io, repair, serialization
from claws_tui.state.atomic_io import Json
from claws_tui.state.folder import TeamFolder

R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class JsonFile(Generic[R]):
    """A record in a JSON file.

    Reading takes no lock, since a write is a rename. A reader that finds the file damaged looks again under the lock,
    and repairs it.
    """

    team: TeamFolder
    path: Path
    kind: type[R]
    # Values for required fields, where the file is missing or has lost them.
    fallback: Json = dataclasses.field(default_factory=dict)
    durable: bool = True
    # Converts the fields of an older file, or of another program's, to the current ones.
    upgrade: Callable[[Json], Json] = dict
    # Completes the record recovered from a damaged file with what other files hold.
    restore: Callable[[R], R] | None = None

    def lock(self) -> AbstractContextManager[None]:
        return atomic_io.locked(self.path.with_suffix(".lock"))

    def read(self) -> R | None:
        """Returns the record, or None if there is no file."""
        try:
            with open(self.path, "rb", buffering=0) as file:
                return self._decode(file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, RecursionError):
            return self._repair()

    def get(self) -> R:
        """Returns the record, or one with default values if there is no file."""
        return self.read() or serialization.decode(self.kind, self.fallback)

    def write(self, record: R) -> R:
        atomic_io.write_atomic(self.path, atomic_io.dump(serialization.encode(record)), durable=self.durable)
        return record

    def update(self, **changes: Any) -> R:
        """Changes some fields, and returns the new record. Fields that this release does not know are kept."""
        return self._update(changes, functools.partial(atomic_io.write_atomic, durable=self.durable))

    def update_even_if_full(self, **changes: Any) -> R:
        """Like `update`, but on a full disk writes in place. For stopping, which cannot wait for space."""
        try:
            return self.update(**changes)
        except OSError as error:
            if not (is_disk_full(error) and self.path.exists()):
                raise
        return self._update(changes, atomic_io.overwrite)

    def _update(self, changes: Json, store: Callable[[Path, bytes], None]) -> R:
        with self.lock():
            before: Any = self.read()
            after: R = dataclasses.replace(before or self.get(), **changes)  # type: ignore[type-var]
            if after != before:
                unknown = self.upgrade(json.loads(self.path.read_bytes())) if before else {}
                store(self.path, atomic_io.dump(unknown | serialization.encode(after)))
            return after

    def _decode(self, data: bytes) -> R:
        raw = json.loads(data)
        if not isinstance(raw, dict):
            raise ValueError("not an object")
        return serialization.decode(self.kind, self.upgrade(raw))

    def _repair(self) -> R | None:
        with self.lock():
            try:
                data = self.path.read_bytes()
                return self._decode(data)
            except FileNotFoundError:
                return None
            except (ValueError, RecursionError):
                saved = dict(self.fallback)
            for key, value in self.upgrade(repair.salvage_fields(data.decode("utf-8", "replace"))).items():
                if isinstance(value, list):
                    value = [item for item in value if self._fits(saved | {key: [item]})]
                if self._fits(saved | {key: value}):
                    saved[key] = value
            record = serialization.decode(self.kind, saved)
            record = self.restore(record) if self.restore else record
            repair.set_aside(self.team, self.path, data, atomic_io.dump(serialization.encode(record)))
            return record

    def _fits(self, raw: Json) -> bool:
        try:
            serialization.decode(self.kind, raw)
        except ValueError:
            return False
        return True


class OftenReadFile(JsonFile[R]):
    """A file that is read dozens of times for each request. It is decoded again only when its bytes have changed.

    All readers get the same record, so none may change a dictionary inside it.
    """

    @functools.cached_property
    def _decoded(self) -> Callable[[bytes], R]:
        return functools.lru_cache(maxsize=1)(super()._decode)

    def _decode(self, data: bytes) -> R:
        return self._decoded(data)
