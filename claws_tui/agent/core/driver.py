"""The interface between an agent's life cycle and whatever runs its turns."""

from dataclasses import dataclass
from typing import Protocol

from claws_tui.state.agents import FailureCause
from claws_tui.state.control_messages import TurnEnd


class OtherDriverError(Exception):
    """The agent's model has changed in mid-turn to one that this driver cannot run."""


@dataclass(frozen=True)
class TurnResult:
    """How a turn ended."""

    reason: TurnEnd
    detail: str | None = None
    # The user should look at this agent.
    flagged: bool = False
    # Read only if the turn failed.
    cause: FailureCause = FailureCause.OTHER


class Driver(Protocol):
    """Runs an agent's turns: our own loop on the Messages API, or an external agent."""

    def tool_names(self) -> list[str]: ...

    async def take_turn(self) -> TurnResult:
        """Continues the conversation from wherever it stands to the end of the turn. Cancelling it is an interrupt."""

    async def compact(self) -> None: ...

    async def close(self) -> None: ...
