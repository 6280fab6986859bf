"""Makes each key take its whole effect before the next is handled.

Over a slow link keys arrive in bursts. Textual would hand them all to the widget that had the focus at the first, so
that the reason typed after `n` (refuse) would reach a pane as commands, one of which is `a` (always allow).
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.widgets import Input, TextArea

from claws_tui.diagnostics import log_and_continue
from claws_tui.text import plain
from claws_tui.ui.widgets.log_view.repaint_scheduler import yield_to_key

# After this long the next key goes ahead, so that a stuck widget does not freeze the keyboard.
# A machine that is merely overloaded must not come near it.
TIMEOUT_SECONDS = 15
# It is given the keys that wait, to which more are added as they arrive.
Look = Callable[[Sequence[events.Event]], Awaitable[None]]


class InputQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting: deque[events.Event] = deque()
        self._next: events.Event | None = None
        self._following: asyncio.Task[None] | None = None
        # When the key that is being handled arrived, which may be well before its turn came.
        self.typed_at = 0.0
        # True at the start too, until there is a focus for what was typed while the app was loading.
        self.is_busy = True
        self._look: Look | None = None

    def look_before_next_key(self, look: Look) -> None:
        """Has the next key but Escape wait until `look` has returned."""
        self._look = look

    def admits(self, event: events.Event) -> bool:
        """Returns False for a key or paste that must wait. It is posted to the app again when its turn comes.

        Once the app is ending, all input is dropped, since there may be no screen left to take it.
        """
        if isinstance(event, events.InputEvent | events.Paste) and not self._app.is_running:
            return False
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            return True
        if self.is_busy and event is not self._next:
            self._waiting.append(event)
            return False
        if self._look and not (isinstance(event, events.Key) and event.key == "escape"):
            self.is_busy = True
            self._waiting.appendleft(event)
            self._following = asyncio.create_task(self._hold_for(self._look))
            self._look = None
            return False
        yield_to_key()
        self.is_busy = True
        self.typed_at = event.time
        self._following = asyncio.create_task(self._follow(event, self._path()))
        return True

    async def _hold_for(self, look: Look) -> None:
        try:
            await look(self._waiting)
        finally:
            self.release_next()

    def _path(self) -> list[DOMNode]:
        """Returns the nodes through which a key bubbles, from the focus up to the app."""
        app = self._app
        return (app.focused or app.screen).ancestors_with_self if app.screen_stack else []

    async def _follow(self, event: events.Event, path: list[DOMNode]) -> None:
        """Waits until `event` has had its whole effect, and then releases the next key."""
        with log_and_continue("wait for a key to take effect", TimeoutError):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await _caught_up([self._app, *path[:1]])
                if not (isinstance(event, events.Key) and path and _is_typed(event, path[0])):
                    await _caught_up(path[1:])
                    await self._wait_for_stable_focus(path)
        self.release_next()

    async def _wait_for_stable_focus(self, path: list[DOMNode]) -> None:
        """Waits for whatever a key's action posted, until the focus has stopped moving."""
        await _caught_up(path)
        while path != self._path():
            path = self._path()
            await _caught_up(path)

    def release_next(self) -> None:
        self.is_busy = bool(self._waiting)
        if self._waiting:
            self._next = self._waiting.popleft()
            self._app.post_message(self._next)


def as_text(key: events.Key, focused: DOMNode | None) -> events.Event:
    """Returns a paste for a character that a text field would drop as unprintable, such as U+200C or U+3000."""
    character = key.character or ""
    is_dropped = len(character) == 1 and not (character.isascii() or key.is_printable or key.is_forwarded)
    if is_dropped and plain(character) and isinstance(focused, Input | TextArea):
        return events.Paste(character)
    return key


def _is_typed(key: events.Key, focused: DOMNode) -> bool:
    return key.is_printable and focused.check_consume_key(key.key, key.character)


async def _caught_up(nodes: list[DOMNode]) -> None:
    """Waits until each node in turn has handled the messages that it has now, or has been removed."""
    for node in nodes:
        reached = asyncio.get_running_loop().create_future()
        # Textual inspects each callback, which for a built-in method takes milliseconds the first time.
        if node.call_later(lambda future: future.set_result(None), reached):
            ends = [] if isinstance(node, App) else [node.task]
            await asyncio.wait([reached, *ends], return_when=asyncio.FIRST_COMPLETED)
