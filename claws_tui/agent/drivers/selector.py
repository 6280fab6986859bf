"""Choosing an agent's driver afresh at each turn, since `/model` can change it."""

from claws_tui.agent.core.context import Session
from claws_tui.agent.core.driver import Driver, Ending, OtherDriverError
from claws_tui.config.models import is_outside
from claws_tui.state.transcript_entries import (
    DriverEntry,
)
from claws_tui.team.core.settings import model_for


class Switch:
    """A `Driver` that passes each call to the driver for the agent's present model."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._is_external = self._wants_external()
        self._driver = self._make()

    def _wants_external(self) -> bool:
        return is_outside(model_for(self._session.team, self._session.name))

    def _make(self) -> Driver:
        # Each driver is imported only if it is used: the SDK is heavy.
        if self._wants_external():
            from claws_tui.agent.drivers.acp.driver import OutsideDriver

            return OutsideDriver(self._session)
        from claws_tui.agent.drivers.native.loop import ModelLoop

        if self._session.conversation.driver_state.get("session"):
            # The external agent's own session will lack whatever is said from here on.
            self._session.conversation.record(DriverEntry(state={"session": None}))
        return ModelLoop(self._session)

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

    async def take_turn(self) -> Ending:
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
