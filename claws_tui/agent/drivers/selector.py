"""Choosing an agent's driver afresh at each turn, since `/model` can change it."""

from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.driver import Driver, OtherDriverError, TurnResult
from claws_tui.config.models import is_external
from claws_tui.state.transcript_entries import DriverEntry
from claws_tui.team.core.settings import model_for


class DriverSelector:
    """A `Driver` that passes each call to the driver for the agent's present model."""

    def __init__(self, context: AgentContext) -> None:
        self._context = context
        self._is_external = self._wants_external()
        self._driver = self._make()

    def _wants_external(self) -> bool:
        return is_external(model_for(self._context.team, self._context.name))

    def _make(self) -> Driver:
        # Each driver is imported only if it is used: the SDK is heavy.
        if self._wants_external():
            from claws_tui.agent.drivers.acp.driver import AcpDriver

            return AcpDriver(self._context)
        from claws_tui.agent.drivers.native.loop import ModelLoop

        if self._context.conversation.driver_state.get("session"):
            # The external agent's own session will lack whatever is said from here on.
            self._context.conversation.record(DriverEntry(state={"session": None}))
        return ModelLoop(self._context)

    async def _current(self) -> Driver:
        is_external = self._wants_external()
        if is_external != self._is_external:
            old = self._driver
            self._driver = self._make()
            self._is_external = is_external
            await old.close()
        return self._driver

    def tool_names(self) -> list[str]:
        return self._driver.tool_names()

    async def take_turn(self) -> TurnResult:
        while True:
            try:
                driver = await self._current()
                return await driver.take_turn()
            except OtherDriverError:
                continue

    async def compact(self) -> None:
        driver = await self._current()
        await driver.compact()

    async def close(self) -> None:
        await self._driver.close()
