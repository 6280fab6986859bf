"""What a /command is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass

from claws_tui.console import addressing
from claws_tui.console.result import LineResult
from claws_tui.console.state import ConsoleState
from claws_tui.errors import ClawsError
from claws_tui.state.folder import TeamFolder
from claws_tui.team.core.mail import EVERYONE
from claws_tui.team.status.team_view import TeamView


@dataclass(frozen=True)
class CommandContext:
    """What a /command is run with."""

    state: ConsoleState
    recipient: str
    # What follows the command's name.
    argument: str

    @property
    def view(self) -> TeamView:
        return self.state.view

    @property
    def team(self) -> TeamFolder:
        """Returns the team's folder. Refuses the command on a team that another program runs."""
        if self.view.folder is None:
            raise ClawsError(
                "Another program runs this team. It can be watched, messaged and given tasks, but not that."
            )
        return self.view.folder

    @property
    def agent(self) -> str:
        """Returns the recipient. Refuses the command if that is everyone."""
        if self.recipient == EVERYONE:
            raise ClawsError("This command is for one agent. Put @name before it.")
        return self.recipient

    @property
    def title(self) -> str:
        return addressing.title_of(self.view, self.agent)


@dataclass(frozen=True)
class SlashCommand:
    name: str
    arguments: str
    help: str
    run: Callable[[CommandContext], LineResult | str]
    # More for `/help NAME`.
    details: str = ""

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.arguments}".strip()
