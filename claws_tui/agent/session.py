"""What the parts of one running agent share."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from claws_tui.agent.conversation import Conversation
from claws_tui.agent.log import Log
from claws_tui.agent.presence import Presence
from claws_tui.config.names import role_of
from claws_tui.state.agents import HEARTBEAT_SECONDS, AgentState, FailureCause
from claws_tui.state.folder import TeamFolder
from claws_tui.state.protocol import TurnEnd
from claws_tui.state.roster import info_file
from claws_tui.team import budget
from claws_tui.tools import catalog, envelope

T = TypeVar("T")

# An interrupted turn must end within a second, so slow work gets this long to notice before it is left behind.
WIND_DOWN_SECONDS = 0.8


@dataclass(frozen=True)
class Ending:
    reason: TurnEnd
    detail: str | None = None
    # The user should look at this agent.
    flagged: bool = False
    # Read only if the turn failed.
    cause: FailureCause = FailureCause.OTHER


class Driver(Protocol):
    """What does an agent's thinking: our own loop on the Messages API, or an outside agent."""

    def tool_names(self) -> list[str]: ...

    async def take_turn(self) -> Ending:
        """Go on from wherever the conversation stands to the end of the turn. Cancelling it is an interrupt."""

    async def compact(self) -> None: ...

    async def close(self) -> None: ...


class Session:
    def __init__(self, team: TeamFolder, name: str, log: Log) -> None:
        self.team, self.name, self.role, self.log = team, name, role_of(name), log
        self.presence = Presence(team, name)
        self.definition = catalog.definition_of(team, name)
        self.conversation = Conversation(team, name, lambda: self.presence.show(AgentState.WAITING, "the disk is full"))
        self.compact_requested = False
        # Set by every ring of the doorbell and every heartbeat: one for the loop, one for a tool's thread.
        self.rung = asyncio.Event()
        self.rung_for_tool = threading.Event()

    def ring(self) -> None:
        self.rung.set()
        self.rung_for_tool.set()

    async def wait_for_ring(self, seconds: float = HEARTBEAT_SECONDS * 2) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.rung.wait()
        self.rung.clear()

    async def hold_while_paused(self) -> None:
        """Call before anything that spends or changes something."""
        budget.enforce(self.team)
        while reason := info_file(self.team).get().paused:
            self.presence.show(AgentState.PAUSED, reason)
            await self.wait_for_ring()
            budget.enforce(self.team)

    def working(self, action: str | None = None, **more: Any) -> None:
        self.presence.show(AgentState.WORKING, action=action, halted=None, **more)

    def tell(self, text: str, **fields: object) -> None:
        """A notice from the runtime to the model. With `wakes=True` it starts a turn, or keeps one going."""
        self.conversation.record("user", content=[{"type": "text", "text": envelope.notice(text)}], **fields)

    async def in_thread(
        self, work: Callable[[threading.Event], T], on_cancel: Callable[[T], None] = lambda result: None
    ) -> T:
        """Run blocking `work`, which is given an event that is set if this is cancelled.

        If it then finishes promptly, `on_cancel` gets its result.
        """
        cancel = threading.Event()
        future = asyncio.get_running_loop().run_in_executor(None, work, cancel)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            cancel.set()
            self.rung_for_tool.set()
            await asyncio.wait([future], timeout=WIND_DOWN_SECONDS)
            if future.done() and future.exception() is None:
                on_cancel(future.result())
            raise
