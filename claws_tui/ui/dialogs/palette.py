"""The command palette: every action that is valid now, and every agent, found by typing."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Protocol, cast

from textual.binding import BindingType
from textual.command import CommandInput, CommandList, CommandPalette, Hit, Hits, Provider
from textual.content import Content
from textual.events import Mount
from textual.worker import WorkerCancelled

from claws_tui.errors import explain
from claws_tui.ui.context import app_context
from claws_tui.ui.keys.action import Action, ActionContext
from claws_tui.ui.keys.actions import ACTIONS, BY_ID, MAIN_SCOPES
from claws_tui.ui.keys.bindings import bindings, first_key_name
from claws_tui.ui.style.content import fitted, inline, joined
from claws_tui.ui.style.formatters import title_of
from claws_tui.ui.style.theme import KEY, stylesheet

_LOG_ACTIONS = {
    "log.search": "Search its log",
    "log.select": "Select lines of its log to copy",
    "log.start": "Go to the start of its log",
    "log.follow": "Follow its log",
}
# Enter on an empty palette runs the first command, which must not be one that answers an approval.
_SCOPE_ORDER = ("view", "goal", "team", "agent", "app", "pane")
# These are found only by their own words. A fuzzy match for some other word must not approve a request.
_LITERAL_ONLY = ("agent.approve", "agent.always")
_KEY_CELLS = 9


class CommandTarget(Protocol):
    """The screen from which the palette is opened."""

    @property
    def action_context(self) -> ActionContext: ...

    async def open_agent(self, name: str) -> None: ...

    async def run_in_log(self, name: str, action: Action) -> None: ...

    async def run_if_valid(self, action_id: str) -> None: ...


@dataclass(frozen=True)
class PaletteEntry:
    label: Content
    run: Callable[[], Awaitable[None]]
    # None for an entry that goes to an agent.
    action: Action | None = None


class PaletteProvider(Provider):
    async def discover(self) -> Hits:
        async for hit in self.search(""):
            yield hit

    async def search(self, query: str) -> Hits:
        """Yields the entries that match every word of `query`, in any order."""
        try:
            for entry in self._entries():
                scores = [self._score(entry, word) for word in query.lower().split()]
                if all(scores):
                    yield Hit(sum(scores), self._line(entry), entry.run, text=entry.label.plain)
        except Exception as error:
            # Textual would drop it, and show an empty list.
            app_context(self.screen).show_error(explain(error))

    def _score(self, entry: PaletteEntry, word: str) -> float:
        action = entry.action
        if action and action.id in _LITERAL_ONLY and word not in f"{action.help.lower()} {action.name}":
            return 0
        matcher = self.matcher(word)
        id_score = matcher.match(action.id) if action and word in action.id else 0
        return matcher.match(entry.label.plain) + id_score

    def _entries(self) -> Iterator[PaletteEntry]:
        target = cast(CommandTarget, self.screen)
        now = target.action_context
        agent_prefix = f"{title_of(now.snapshot, now.agent.name)}: " if now.agent else ""
        valid = [each for each in ACTIONS if each.scope in MAIN_SCOPES and each.id != "app.palette" and each.when(now)]
        for action in sorted(valid, key=lambda each: _SCOPE_ORDER.index(each.scope)):
            label = agent_prefix + action.help if action.scope == "agent" else action.help
            yield PaletteEntry(inline(label), partial(target.run_if_valid, action.id), action)
        if now.agent:
            for action_id, label in _LOG_ACTIONS.items():
                action = BY_ID[action_id]
                yield PaletteEntry(
                    inline(agent_prefix + label), partial(target.run_in_log, now.agent.name, action), action
                )
        for name in now.snapshot.agents:
            yield PaletteEntry(inline(f"Go to {title_of(now.snapshot, name)}"), partial(target.open_agent, name))

    def _line(self, entry: PaletteEntry) -> Content:
        """Returns the entry's key and label. Textual's own highlighting is not used, since it reads markup."""
        key = first_key_name(entry.action.id, app_context(self.screen).keymap) if entry.action else ""
        return joined(fitted(inline(key, KEY), _KEY_CELLS), entry.label)


class Palette(CommandPalette):
    """Textual's palette, with the keys that the `keys` setting can remap."""

    CSS_PATH = stylesheet("palette")
    BINDINGS: ClassVar[list[BindingType]] = bindings("list.up", "list.down", "dialog.close")

    def __init__(self) -> None:
        super().__init__([PaletteProvider], placeholder="Type to find a command or an agent")

    def on_mount(self, event: Mount) -> None:
        is_built = bool(self.query(CommandInput)) and bool(self.query(CommandList))
        if not is_built or self not in self.app.screen_stack:
            # It was closed as it opened, which Textual's own handler does not expect.
            event.prevent_default()
            return
        field = self.query_one(CommandInput)
        # A blinking cursor would keep an idle screen sending bytes.
        field.cursor_blink = False
        # Pasted control characters would reach the terminal.
        field.restrict = r"[^\x00-\x1f\x7f-\x9f]*"

    async def _wait_for_results(self) -> None:
        """Waits until the list is that of the text now typed. Textual would let a quick key act on an earlier list."""
        for worker in list(self.workers):
            if worker.node is self:
                # A click outside the palette closes it, which cancels the search.
                with contextlib.suppress(WorkerCancelled):
                    await worker.wait()

    async def on_input_submitted(self) -> None:
        """Runs before Textual's own handler, which chooses the highlighted command."""
        await self._wait_for_results()

    async def action_up(self) -> None:
        await self._wait_for_results()
        await self.run_action("command_list('cursor_up')")

    async def action_down(self) -> None:
        await self._wait_for_results()
        await self.run_action("cursor_down")

    async def action_close(self) -> None:
        await self.run_action("escape")
