"""The part of a console that its /commands may read and change."""

from dataclasses import dataclass, field

from claws_tui.console.focus import Focus
from claws_tui.team.core.settings import Options
from claws_tui.team.status.team_view import TeamView


@dataclass
class ConsoleState:
    view: TeamView
    # Set while `/focus` sends the messages to one agent.
    focus: Focus | None = None
    # Those that the front end was started with.
    flags: Options = field(default_factory=dict)
    # While set, messages are refused with this text.
    refusal: str | None = None
