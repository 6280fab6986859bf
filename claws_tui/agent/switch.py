"""Choosing what does an agent's thinking, afresh at each turn, since `/model` can change it."""

from claws_tui.agent.session import Driver, Ending, Session
from claws_tui.config.models import is_outside
from claws_tui.team.settings import model_for


class OtherDriverError(Exception):
    """The agent's model has changed in mid-turn to one that this driver cannot run."""


class Switch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._outside = self._wants_outside()
        self._driver = self._make()

    def _wants_outside(self) -> bool:
        return is_outside(model_for(self._session.team, self._session.name))

    def _make(self) -> Driver:
        if self._wants_outside():
            from claws_tui.agent.outside.driver import OutsideDriver

            return OutsideDriver(self._session)
        from claws_tui.agent.loop import ModelLoop

        if self._session.conversation.driver_state.get("session"):
            # The outside agent's own session will lack whatever is said from here on.
            self._session.conversation.record("driver", state={"session": None})
        return ModelLoop(self._session)

    async def _current(self) -> Driver:
        if (outside := self._wants_outside()) != self._outside:
            old, self._driver, self._outside = self._driver, self._make(), outside
            await old.close()
        return self._driver

    def tool_names(self) -> list[str]:
        return self._driver.tool_names()

    async def take_turn(self) -> Ending:
        while True:
            try:
                return await (await self._current()).take_turn()
            except OtherDriverError:
                continue

    async def compact(self) -> None:
        await (await self._current()).compact()

    async def close(self) -> None:
        await self._driver.close()
