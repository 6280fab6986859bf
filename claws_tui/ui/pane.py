"""One agent's pane: its log, its state in the border, and any request that it is waiting on."""

import time
from pathlib import Path

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from claws_tui.config.models import is_outside
from claws_tui.state.agents import AgentState
from claws_tui.state.approvals import Approval
from claws_tui.team.overview import AgentView
from claws_tui.terminal.pages import size_of
from claws_tui.ui import describe
from claws_tui.ui.base import Words, station
from claws_tui.ui.log_view.view import LogView
from claws_tui.ui.look import BAD, MUTED, WARN, joined, request_text, words
from claws_tui.ui.notices import empty_pane
from claws_tui.ui.picture import Picture

# What the corners and the padding of a border take from its title.
_BORDER_CELLS = 6


class Pane(Widget):
    def __init__(self, agent: str, path: Path) -> None:
        super().__init__(classes="framed")
        self.agent, self.path, self.number = agent, path, 0
        # Such as which page this is, for the bottom border.
        self.note = ""
        self.view = LogView(path)
        self._placeholder, self._request = Words(classes="placeholder"), Words(classes="request")
        self._titles = (Content(), Content())
        self.set_class(not size_of(path), "-blank")

    def compose(self) -> ComposeResult:
        yield self._placeholder
        yield self.view
        yield self._request

    def on_mount(self) -> None:
        self.look_again()

    def on_resize(self) -> None:
        self.look_again()

    def on_click(self) -> None:
        if not self.has_focus_within:
            self.view.focus()

    @property
    def is_being_read(self) -> bool:
        """A search or a selection is under way, and has keys of its own."""
        return bool(self.view.check_action("cancel", ()))

    def log_changed(self, may_be_gone: bool = False) -> None:
        if (may_be_gone or self.has_class("-blank")) and bool(size_of(self.path)) == self.has_class("-blank"):
            self.toggle_class("-blank")
            self.look_again()
        self.view.log_changed()

    def look_again(self) -> None:
        app = station(self)
        picture = app.picture
        if (agent := picture.agents.get(self.agent)) is None:
            return
        failed = agent.state is AgentState.FAILED or agent.lost
        self.set_class(failed, "-failed")
        self.set_class(picture.needs_user(agent) and not failed, "-needs-you")
        room = (self.outer_size.width or 80) - _BORDER_CELLS
        titles = (self._title(picture, agent, room), self._subtitle(picture, agent))
        if not all(map(Content.is_same, titles, self._titles)):
            self.border_title, self.border_subtitle = self._titles = titles
        blank = self.has_class("-blank")
        self._placeholder.show(empty_pane(picture, agent, app.outside_agents, app.hint) if blank else Content())
        self._request.show(self._what_it_needs(picture, agent))

    def _title(self, picture: Picture, agent: AgentView, room: int) -> Content:
        glyph, state, style = describe.state_of(picture, agent)
        name = describe.name_of(picture, agent.name, bold=True).truncate(max(8, room // 2), ellipsis=True)
        who = joined(words(str(self.number), MUTED), name, words(f"{glyph} {state}", style))
        head = joined(who, words(f"#{agent.current_task}" if agent.current_task else "", "$foreground"))
        doing = "" if picture.needs_user(agent) or state in ("paused", agent.reason) else agent.doing(time.time())
        doing = doing.removeprefix(f"{state}: ")
        # The time at the end is the last thing to be cut.
        action, _, countdown = doing.rpartition("; ") if agent.until and "; " in doing else (doing, "", "")
        tail = words(countdown or describe.age_of(picture, agent), WARN if countdown else MUTED)
        left = room - head.cell_length - 3 - (tail.cell_length + 1 if tail else 0)
        middle = words(action, "$foreground").truncate(left, ellipsis=True) if left > 3 else None
        return joined(head, joined(middle, tail), gap=" · ")

    def _subtitle(self, picture: Picture, agent: AgentView) -> Content:
        usual = agent.permission_mode in (None, picture.settings.permission_mode) or not picture.own
        return joined(
            words("partly guarded" if is_outside(agent.model) else "", WARN),
            words(agent.taint if picture.overview.classified else "", WARN if agent.taint.rank else MUTED),
            words("" if usual else f"{agent.permission_mode} mode", MUTED),
            words(self.note, MUTED),
            gap=" · ",
        )

    def _what_it_needs(self, picture: Picture, agent: AgentView) -> Content:
        if approval := picture.approval_of(agent.name):
            return self._asking(approval)
        if question := picture.questions.get(agent.name):
            key = station(self).hint("agent.message" if self.view.has_focus else "pane.attention", "answer")
            return joined(words(question.text, WARN, 240), key, gap="\n")
        if not picture.needs_user(agent) or agent.lost:
            return Content()
        return words(agent.reason or "", BAD if agent.state is AgentState.FAILED else WARN, 240)

    def _asking(self, approval: Approval) -> Content:
        app, width = station(self), max(20, self.size.width)
        # The keys below answer the request, so the pane must never hide that there is more to it.
        room = max(1, min(12, self.size.height // 2 - 1))
        start = approval.detail[: width * (room + 1)].rstrip("\n")
        lines = request_text(start, approval.is_diff).wrap(width, overflow="fold")
        cut = len(lines) > room or len(start) < len(approval.detail.rstrip("\n"))
        heading = words(approval.summary if approval.is_diff else f"Allow {approval.tool}?", f"bold {WARN}", width)
        rest = joined(words("…", WARN), app.hint("team.approvals", "see all of it")) if cut else None
        if self.view.has_focus:
            labels = {"agent.approve": "once", "agent.always": "always", "agent.refuse": "refuse"}
            keys = joined(*(app.hint(action, label) for action, label in labels.items()), gap="  ")
        else:
            keys = app.hint("pane.attention", "answer")
        return joined(heading, *lines[: max(1, room - cut)], rest, keys, gap="\n")
