"""Panes repaint one at a time, with a rest after each.

One that streams alone is smooth. Sixteen take turns, which keeps a slow link usable and leaves gaps for the user's
keys: a key passes through many turns of the event loop on its way to the screen, and a repaint in each would stall it.
"""

import asyncio
import functools
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from textual.app import App
from textual.strip import Strip

BYTES_A_SECOND = 160_000
# Of one pane's repaints.
SHORTEST_GAP = 0.04
# Textual takes about twice as long to send a pane's rows as we take to make them, so this leaves half of the time free.
# It goes by the clock, so a machine that is busy with the agents' builds gets longer rests.
_REST_FACTOR = 6
_LONGEST_REST = 0.06
# How long a key has the event loop to itself.
_FOR_A_KEY = 0.03

# It repaints a pane, and returns about how many bytes that sends.
Repaint = Callable[[], int]
_waiting: WeakKeyDictionary[App[Any], dict[Repaint, None]] = WeakKeyDictionary()
_last_key = 0.0


def make_way_for_a_key() -> None:
    global _last_key
    _last_key = time.monotonic()


def book(app: App[Any], repaint: Repaint) -> None:
    if app in _waiting:
        _waiting[app][repaint] = None
        return
    _waiting[app] = {repaint: None}
    app.run_worker(functools.partial(_take_turns, app), description="repaints")  # type: ignore[arg-type]


async def _take_turns(app: App[Any]) -> None:
    waiting = _waiting[app]
    try:
        # From Python 3.12 on, Textual starts a worker inside `run_worker`. The caller of `book` must finish first.
        await asyncio.sleep(0)
        while waiting:
            round_began = time.monotonic()
            for repaint in list(waiting):
                if (key_age := time.monotonic() - _last_key) < _FOR_A_KEY:
                    await asyncio.sleep(_FOR_A_KEY - key_age)
                del waiting[repaint]
                began = time.monotonic()
                size = repaint()
                rest = min(_REST_FACTOR * (time.monotonic() - began), _LONGEST_REST)
                await asyncio.sleep(max(rest, size / BYTES_A_SECOND))
            await asyncio.sleep(round_began + SHORTEST_GAP - time.monotonic())
    finally:
        del _waiting[app]


def size_on_the_wire(strip: Strip) -> int:
    """Roughly: each segment sets two true colours, and each row moves the cursor."""
    return strip.cell_length + 40 * len(strip) + 20
