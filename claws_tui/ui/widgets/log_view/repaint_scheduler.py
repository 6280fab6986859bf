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
# The shortest time between two repaints of one pane.
SHORTEST_GAP = 0.04
# Textual takes about twice as long to send a pane's rows as we take to make them, so this leaves half of the time free.
# Rests follow wall-clock time, so a machine that is busy with the agents' builds gets longer ones.
_REST_FACTOR = 6
_LONGEST_REST = 0.06
# How long a key has the event loop to itself.
_KEY_SECONDS = 0.03

# A function that repaints a pane, and returns about how many bytes that sends.
Repaint = Callable[[], int]
_waiting: WeakKeyDictionary[App[Any], dict[Repaint, None]] = WeakKeyDictionary()
_last_key = 0.0


def yield_to_key() -> None:
    """Holds repaints back for a moment, because a key has just been pressed."""
    global _last_key
    _last_key = time.monotonic()


def schedule_repaint(app: App[Any], repaint: Repaint) -> None:
    """Queues a repaint, unless it is queued already."""
    if app in _waiting:
        _waiting[app][repaint] = None
        return
    _waiting[app] = {repaint: None}
    app.run_worker(functools.partial(_take_turns, app), description="repaints")  # type: ignore[arg-type]


async def _take_turns(app: App[Any]) -> None:
    waiting = _waiting[app]
    try:
        # From Python 3.12 on, Textual starts a worker inside `run_worker`.
        # The caller of `schedule_repaint` must finish first.
        await asyncio.sleep(0)
        while waiting:
            round_began = time.monotonic()
            for repaint in list(waiting):
                key_age = time.monotonic() - _last_key
                if key_age < _KEY_SECONDS:
                    await asyncio.sleep(_KEY_SECONDS - key_age)
                del waiting[repaint]
                began = time.monotonic()
                size = repaint()
                rest = min(_REST_FACTOR * (time.monotonic() - began), _LONGEST_REST)
                await asyncio.sleep(max(rest, size / BYTES_A_SECOND))
            await asyncio.sleep(round_began + SHORTEST_GAP - time.monotonic())
    finally:
        del _waiting[app]


def size_on_the_wire(strip: Strip) -> int:
    """Estimates the bytes that a row sends: each segment sets two true colors, and each row moves the cursor."""
    return strip.cell_length + 40 * len(strip) + 20
