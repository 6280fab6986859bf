"""What a /command is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from claws_tui.console import addressing
from claws_tui.console.outcome import Outcome
from claws_tui.errors import ClawsError
from claws_tui.state.folder import TeamFolder
from claws_tui.team.mail import EVERYONE
from claws_tui.team.view import TeamView

if TYPE_CHECKING:
    from claws_tui.console.console import Console


@dataclass(frozen=True)
class Asked:
    console: "Console"
    recipient: str
    # What follows the command's name.
    argument: str

    @property
    def view(self) -> TeamView:
        return self.console.view

    @property
    def team(self) -> TeamFolder:
        if self.view.folder is None:
            raise ClawsError(
                "Another program runs this team. It can be watched, messaged and given tasks, but not that."
            )
        return self.view.folder

    @property
    def agent(self) -> str:
        if self.recipient == EVERYONE:
            raise ClawsError("This command is for one agent. Put @name before it.")
        return self.recipient

    @property
    def title(self) -> str:
        return addressing.title_of(self.view, self.agent)


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    help: str
    run: Callable[[Asked], Outcome | str]
    # More for `/help NAME`.
    details: str = ""

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.arguments}".strip()
