"""People press Escape to interrupt an agent, and go on typing. In the panes, those letters would be commands.

So after Escape has left the message box of a busy agent, the first letter waits to see whether a word follows.
"""

import asyncio
import time
from collections.abc import Sequence

from textual import events

from claws_tui.state.agents import AgentState, activity_file
from claws_tui.ui.app.input_queue import InputQueue
from claws_tui.ui.context import AppContext
from claws_tui.ui.keys.bindings import keys_of
from claws_tui.ui.main_screen.screen import MainScreen

# A word must start this soon after Escape.
START_SECONDS = 10
# It is this many keys, each this soon after the one before.
WORD_KEYS = 3
GAP_SECONDS = 0.5
# The turn may end just before the user means to interrupt it.
LATE_SECONDS = 3
_POLL_SECONDS = 0.02
_BUSY = (AgentState.SPAWNING, AgentState.WORKING, AgentState.WAITING)


def watch(app: AppContext, main: MainScreen, queue: InputQueue) -> None:
    """Call it when Escape has left the message box."""
    agent = app.snapshot.agents.get(main.box.recipient)
    if not (app.snapshot.own and agent):
        return
    is_busy = agent.state in _BUSY
    if not is_busy and time.time() - activity_file(app.team, agent.name).get().worked_at > LATE_SECONDS:
        return
    escaped_at = app.key_time
    left_for = main.focused

    async def look(waiting: Sequence[events.Event]) -> None:
        first = waiting[0]
        if not (isinstance(first, events.Key) and (first.character or "").isalpha()):
            return
        # A reason follows this key.
        refuses = first.key in keys_of("agent.refuse", app.keymap) and main.check_action("do", ("agent.refuse",))
        is_fresh = first.time - escaped_at < START_SECONDS and main.is_current and main.focused is left_for
        if is_fresh and not refuses and await _is_word(waiting):
            main.box.focus_input()
            if is_busy:
                await main.run_if_valid("agent.interrupt")

    queue.look_before_next_key(look)


async def _is_word(waiting: Sequence[events.Event]) -> bool:
    """Returns whether the keys, more of which arrive meanwhile, are typing."""
    for position in range(1, WORD_KEYS):
        deadline = waiting[position - 1].time + GAP_SECONDS
        while len(waiting) <= position and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        if len(waiting) <= position:
            return False
        key = waiting[position]
        ends_word = position == WORD_KEYS - 1 and isinstance(key, events.Key) and key.key == "enter"
        if key.time > deadline or not (ends_word or (isinstance(key, events.Key) and key.is_printable)):
            return False
    return True
