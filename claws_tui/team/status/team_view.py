"""A team as the front ends see it, so that one of another program's can be shown in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from claws_tui.config.names import USER
from claws_tui.state import events
from claws_tui.state.events import Event
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import find_agent
from claws_tui.team.status.overview import Overview, overview
from claws_tui.team.tasks.task_view import TaskView

if TYPE_CHECKING:
    from claws_tui.state.inbox import Message


class TeamView(Protocol):
    @property
    def folder(self) -> TeamFolder | None:
        """Our own state folder, which every other operation needs. None for a team that we can only look at."""

    def watched(self) -> list[Path]:
        """Returns the folders in which a change may change what this view shows. They may not exist."""

    def overview(self) -> Overview: ...

    def tasks(self) -> list[TaskView]: ...

    def mail(self, name: str | None = None, limit: int | None = None) -> "list[Message]": ...

    def events(self, limit: int = 1000, since: float = 0) -> list[Event]: ...

    def log(self, name: str) -> Path: ...

    def send(self, to: str, text: str) -> str:
        """Sends a message from the user. Returns what to tell the user."""

    def add_task(
        self, subject: str, description: str = "", owner: str | None = None, blocked_by: Sequence[str] = ()
    ) -> str:
        """Adds a task for the user, and returns its id."""


@dataclass(frozen=True)
class OwnTeam:
    """A team of claws. Mail and tasks are imported where they are used, since `claws status` needs neither."""

    folder: TeamFolder

    def watched(self) -> list[Path]:
        return [self.folder.path]

    def overview(self) -> Overview:
        return overview(self.folder)

    def tasks(self) -> list[TaskView]:
        from claws_tui.team.tasks.task_queue import list_tasks

        return list_tasks(self.folder, USER)

    def mail(self, name: str | None = None, limit: int | None = None) -> "list[Message]":
        from claws_tui.state import inbox

        return inbox.history(self.folder, name and find_agent(self.folder, name, USER), limit)

    def events(self, limit: int = 1000, since: float = 0) -> list[Event]:
        return events.recent(self.folder, limit, since)

    def log(self, name: str) -> Path:
        return self.folder.log(name)

    def send(self, to: str, text: str) -> str:
        from claws_tui.team.core.mail import send

        return str(send(self.folder, USER, to, text))

    def add_task(
        self, subject: str, description: str = "", owner: str | None = None, blocked_by: Sequence[str] = ()
    ) -> str:
        from claws_tui.team.tasks.task_queue import create

        return create(self.folder, USER, subject, description, owner=owner, blocked_by=blocked_by).id
