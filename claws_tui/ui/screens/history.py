"""The inbox and the timeline: long lists, newest first, with a filter and the chosen entry in full."""

from collections.abc import Hashable, Iterable
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input

from claws_tui.config.names import USER
from claws_tui.state import control_messages
from claws_tui.state.events import Event, EventKind
from claws_tui.state.inbox import Message
from claws_tui.text import head_and_tail
from claws_tui.ui.context import app_context
from claws_tui.ui.keys.actions import SCOPES
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.screens.base import FullScreen
from claws_tui.ui.style import formatters
from claws_tui.ui.style.content import emphasized, fitted, inline, joined, spread
from claws_tui.ui.style.theme import BAD, GOOD, MUTED, WARN, stylesheet
from claws_tui.ui.widgets.line_input import LineInput
from claws_tui.ui.widgets.text_label import TextLabel
from claws_tui.ui.widgets.virtual_list import VirtualList

T = TypeVar("T")

MOST_EVENTS = 50_000
_EVENT_STYLES: dict[str, str] = {
    EventKind.AGENT_CRASHED: BAD,
    EventKind.AGENT_FAILED: BAD,
    EventKind.BRANCH_CONFLICTED: BAD,
    EventKind.CHECK_FAILED: BAD,
    EventKind.HOOK_FAILED: BAD,
    EventKind.STATE_DAMAGED: BAD,
    EventKind.TMUX_FAILED: BAD,
    EventKind.WORK_CONFLICTS: BAD,
    EventKind.WORK_UNSAVED: BAD,
    EventKind.WORKTREE_FAILED: BAD,
    EventKind.AGENT_BLOCKED: WARN,
    EventKind.AGENT_DECLINED: WARN,
    EventKind.AGENT_INTERRUPTED: WARN,
    EventKind.AGENT_TAINTED: WARN,
    EventKind.APPROVAL_DENIED: WARN,
    EventKind.APPROVAL_REQUESTED: WARN,
    EventKind.BUDGET_WARNING: WARN,
    EventKind.HOOK_BLOCKED: WARN,
    EventKind.MERGE_HELD: WARN,
    EventKind.QUESTION_ASKED: WARN,
    EventKind.REVIEW_REJECTED: WARN,
    EventKind.TEAM_PAUSED: WARN,
    EventKind.WORK_OVERLAPS: WARN,
    EventKind.BRANCH_MERGED: GOOD,
    EventKind.REVIEW_APPROVED: GOOD,
    EventKind.SUBAGENT_FINISHED: GOOD,
    EventKind.TEAM_COMPLETED: GOOD,
}


class HistoryScreen(FullScreen, Generic[T]):
    CSS_PATH = stylesheet("history")
    HELP_TITLE = SCOPES["history"]
    BINDINGS: ClassVar[list[BindingType]] = bindings("history.filter")
    AUTO_FOCUS = "VirtualList"
    HEADING: ClassVar[str]

    def __init__(self, first: T | None = None) -> None:
        super().__init__()
        self.rows: VirtualList[T] = VirtualList(
            self.line, self.key, empty="Reading…", id="entries", classes="framed -picking"
        )
        self.filter = LineInput(placeholder="words, from:NAME or to:NAME", id="filter")
        self.detail = TextLabel()
        self._detail_frame = VerticalScroll(self.detail, id="entry", classes="framed")
        self._entries: dict[Hashable, T] = {}
        self._first = first
        self._in_view: Hashable = None

    def read(self) -> Iterable[T]:
        """Returns every entry, oldest first. This runs in a thread."""
        raise NotImplementedError

    def key(self, entry: T) -> Hashable:
        """Returns what identifies an entry, even after it has changed."""
        raise NotImplementedError

    def line(self, entry: T, width: int) -> Content:
        raise NotImplementedError

    def in_full(self, entry: T) -> tuple[Content, str]:
        """Returns an entry's heading and its whole text."""
        raise NotImplementedError

    def searchable(self, entry: T) -> str | None:
        """Returns the text in which the filter looks for an entry, or None to hide the entry."""
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield self.rows
        yield self._detail_frame
        yield self.filter

    def on_mount(self) -> None:
        self.filter.display = False
        self.rows.border_title = self.HEADING
        app_context(self).run_in_thread(self.read, self._loaded)

    def _loaded(self, entries: Iterable[T]) -> None:
        if self.is_open:
            self._entries = {self.key(entry): entry for entry in entries} | self._entries
            self.apply_filter()
            if self._first:
                self.rows.select(self.key(self._first))

    def add_entries(self, entries: Iterable[T]) -> None:
        if new := {self.key(entry): entry for entry in entries if self._entries.get(self.key(entry)) != entry}:
            self._entries |= new
            self.apply_filter()

    def apply_filter(self) -> None:
        wanted = self.filter.value.lower().split()
        found = list(self._entries.values())[::-1]
        if wanted or self.has_class("-hiding"):
            found = [entry for entry in found if self._matches(entry, wanted)]
        share = f"{len(found)} of {len(self._entries)}" if len(found) != len(self._entries) else str(len(found))
        self.rows.border_title = joined(self.HEADING, inline(share, MUTED), gap="  ")
        self.rows.empty = "Nothing matches." if self._entries else "Nothing yet."
        self.rows.show(found, keep_top=True)
        self.on_virtual_list_moved()

    def _matches(self, entry: T, words: list[str]) -> bool:
        text = (self.searchable(entry) or "").lower()
        return bool(text) and all(word in text for word in words)

    def on_virtual_list_moved(self) -> None:
        entry = self.rows.current
        frame = self._detail_frame
        frame.display = entry is not None
        if entry is not None:
            key = self.key(entry)
            if self._in_view != key:
                self._in_view = key
                frame.scroll_home(animate=False)
            frame.border_title, text = self.in_full(entry)
            self.detail.show(emphasized(head_and_tail(text, 50_000)))
        self.footer.refresh_view()

    def on_virtual_list_chosen(self) -> None:
        self._detail_frame.focus()

    def action_filter(self) -> None:
        self.filter.display = True
        self.set_focus(self.filter)

    def on_input_changed(self, change: Input.Changed) -> None:
        self.apply_filter()

    def on_input_submitted(self) -> None:
        self.filter.display = bool(self.filter.value)
        self.rows.focus()

    def action_close(self) -> None:
        if self._detail_frame.has_focus:
            self.set_focus(self.rows)
        elif self.filter.display:
            self.filter.value = ""
            self.on_input_submitted()
        else:
            self.close()


class Inbox(HistoryScreen[Message]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("history.protocol", "history.reply")
    HEADING = "Inbox"

    def read(self) -> list[Message]:
        return app_context(self).view.mail()

    def refresh_view(self) -> None:
        self.add_entries(app_context(self).snapshot.mail)

    def key(self, entry: Message) -> Hashable:
        return entry.to, entry.id

    def line(self, entry: Message, width: int) -> Content:
        route = fitted(formatters.route(app_context(self).snapshot, entry), min(28, width // 4 + 1))
        left = joined(inline(formatters.clock(entry.timestamp), MUTED), route, formatters.gist(entry))
        return spread(left, formatters.receipt(entry), width)

    def in_full(self, entry: Message) -> tuple[Content, str]:
        delivery = "read by the model" if entry.read else "queued, not read yet"
        receipt = "to you" if entry.to == USER else delivery
        when = inline(f"{formatters.clock(entry.timestamp, seconds=True)} · {receipt}", MUTED)
        return joined(formatters.route(app_context(self).snapshot, entry), when, gap=" · "), control_messages.in_words(
            entry
        )

    def searchable(self, entry: Message) -> str | None:
        if self.has_class("-hiding") and control_messages.parse(entry):
            return None
        sender, to = (formatters.title_of(app_context(self).snapshot, name) for name in (entry.sender, entry.to))
        names = f"from:{entry.sender} from:{sender} to:{entry.to} to:{to}"
        return f"{names} {formatters.receipt(entry).plain} {entry.summary or ''} {control_messages.in_words(entry)}"

    def _correspondent(self) -> str | None:
        agents = app_context(self).snapshot.agents
        entry = self.rows.current
        return next((name for name in (entry.sender, entry.to) if name in agents), None) if entry else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "reply" or self._correspondent() is not None

    def action_protocol(self) -> None:
        self.toggle_class("-hiding")
        self.footer.labels["history.protocol"] = "show control" if self.has_class("-hiding") else "hide control"
        self.apply_filter()

    def action_reply(self) -> None:
        if name := self._correspondent():
            self.close()
            app_context(self).write_to(name)


class Timeline(HistoryScreen[Event]):
    HEADING = "Timeline"

    def read(self) -> list[Event]:
        return app_context(self).view.events(MOST_EVENTS)

    def key(self, entry: Event) -> Hashable:
        return entry.at, entry.actor, entry.kind, entry.text

    async def team_changed(self, events: list[Event]) -> None:
        await super().team_changed(events)
        if app_context(self).snapshot.own:
            self.add_entries(events)
        else:
            app_context(self).run_in_thread(self.read, self._loaded)

    def line(self, entry: Event, width: int) -> Content:
        actor = fitted(formatters.name_of(app_context(self).snapshot, entry.actor), 12)
        text = entry.text
        if entry.kind == EventKind.SUBAGENT_FINISHED and "outcome" in entry.data:
            # The event's own text has the sub-agent's title, which is beside it here.
            text = f"ended: {entry.data['outcome']}"
        when = inline(formatters.clock(entry.at, seconds=True), MUTED)
        return joined(when, actor, inline(text, _EVENT_STYLES.get(entry.kind, "")))

    def in_full(self, entry: Event) -> tuple[Content, str]:
        return inline(entry.kind, MUTED), f"{formatters.title_of(app_context(self).snapshot, entry.actor)} {entry.text}"

    def searchable(self, entry: Event) -> str:
        actor = formatters.title_of(app_context(self).snapshot, entry.actor)
        return f"from:{entry.actor} from:{actor} {entry.kind} {entry.text}"
