"""The timeline: who did what, and when."""

import contextlib
import itertools
import time
from dataclasses import dataclass

from claws_tui.state import files, records
from claws_tui.state.folder import TeamFolder


@dataclass(frozen=True)
class Event:
    at: float
    actor: str
    # A subject and what became of it, such as "task.completed" or "agent.crashed".
    kind: str
    # What the actor did, worded to follow its name.
    text: str


def record(team: TeamFolder, actor: str, kind: str, text: str) -> None:
    # The timeline only tells of a change that has been made; failing to write it must not report that as failed.
    with contextlib.suppress(OSError):
        files.append_lines(
            team.path / "events.jsonl", files.dump(records.encode(Event(time.time(), actor, kind, text)))
        )


def recent(team: TeamFolder, limit: int = 1000, since: float = 0) -> list[Event]:
    """The last `limit` events after `since`, oldest first."""
    newest_first = records.decode_each(Event, files.read_lines_backwards(team.path / "events.jsonl"))
    return list(itertools.islice(itertools.takewhile(lambda event: event.at > since, newest_first), limit))[::-1]


class Follower:
    """Gives each event that is recorded after it is made, once."""

    def __init__(self, team: TeamFolder) -> None:
        self._path = team.path / "events.jsonl"
        self._offset = self._size()

    def _size(self) -> int:
        try:
            return self._path.stat().st_size
        except OSError:
            return 0

    def new(self) -> list[Event]:
        if (size := self._size()) == self._offset:
            return []
        # A shorter file is a new one: the team was put away or deleted.
        lines, self._offset = files.read_lines_from(self._path, self._offset if size > self._offset else 0)
        return list(records.decode_each(Event, lines))
