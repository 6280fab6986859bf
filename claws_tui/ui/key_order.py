"""Making each key take its whole effect before the next is looked at.

Over a slow link keys arrive in bursts. Textual would hand them all to the widget that had the focus at the first, so
that the reason typed after `n` (refuse) would reach a pane as commands, one of which is `a` (always allow).
"""

import asyncio
import contextlib
from collections import deque
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode

from claws_tui.ui.log_view.pace import make_way_for_a_key

# However stuck a widget is, the keyboard is not. A machine that is merely overloaded must not come near this.
MOST_SECONDS = 15


class InputQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting: deque[events.Event] = deque()
        self._next: events.Event | None = None
        self._following: asyncio.Task[None] | None = None
        # When the key in hand arrived, which may be well before its turn came.
        self.typed_at = 0.0
        # At the start too, until there is a focus for what was typed while the app was loading.
        self.is_busy = True

    def admits(self, event: events.Event) -> bool:
        """False for a key or paste that must wait. It is posted to the app again when its turn comes."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            return True
        if self.is_busy and event is not self._next:
            self._waiting.append(event)
            return False
        make_way_for_a_key()
        self.is_busy = True
        self.typed_at = event.time
        self._following = asyncio.create_task(self._follow(event, self._path()))
        return True

    def _path(self) -> list[DOMNode]:
        """From the focus up to the app, as a key bubbles."""
        app = self._app
        return (app.focused or app.screen).ancestors_with_self if app.screen_stack else []

    async def _follow(self, event: events.Event, path: list[DOMNode]) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MOST_SECONDS):
                await _caught_up([self._app, *path[:1]])
                if not (isinstance(event, events.Key) and path and _is_typed(event, path[0])):
                    await _caught_up(path[1:])
                    # Then whatever its action posted, until the focus has come to rest.
                    await _caught_up(path)
                    while path != (path := self._path()):
                        await _caught_up(path)
        self.release_next()

    def release_next(self) -> None:
        self.is_busy = bool(self._waiting)
        if self._waiting:
            self._next = self._waiting.popleft()
            self._app.post_message(self._next)


def _is_typed(key: events.Key, focused: DOMNode) -> bool:
    return key.is_printable and focused.check_consume_key(key.key, key.character)


async def _caught_up(nodes: list[DOMNode]) -> None:
    """Until each in turn has dealt with the messages that it has now, or has been removed."""
    for node in nodes:
        reached = asyncio.get_running_loop().create_future()
        if node.call_later(reached.set_result, None):
            ends = [] if isinstance(node, App) else [node.task]
            await asyncio.wait([reached, *ends], return_when=asyncio.FIRST_COMPLETED)
