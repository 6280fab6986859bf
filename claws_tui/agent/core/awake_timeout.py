"""A timeout that does not count the time for which the machine slept or the process was stopped."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from claws_tui.polling import AwakeClock

_POLL_SECONDS = 1.0


@contextlib.asynccontextmanager
async def awake_timeout(seconds: float) -> AsyncIterator[Callable[[], object]]:
    """Is `asyncio.timeout` by an `AwakeClock`. Yields a function that lifts the limit."""
    waited = AwakeClock()
    loop = asyncio.get_running_loop()
    next_look: asyncio.Handle

    def look() -> None:
        nonlocal next_look
        left = seconds - waited()
        if left <= 0:
            deadline.reschedule(loop.time())
        else:
            waited.expected_gap = min(left, _POLL_SECONDS)
            next_look = loop.call_later(waited.expected_gap, look)

    def lift() -> None:
        next_look.cancel()
        if not deadline.expired():
            deadline.reschedule(None)

    async with asyncio.timeout(None) as deadline:
        next_look = loop.call_soon(look)
        try:
            yield lift
        finally:
            next_look.cancel()
