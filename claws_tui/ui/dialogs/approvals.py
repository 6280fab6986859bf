"""The queue of approvals that wait for the user, shown one at a time and in full."""

from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content

from claws_tui.config.names import USER
from claws_tui.state.approvals import Approval
from claws_tui.state.events import Event
from claws_tui.team.access import approvals
from claws_tui.ui.context import AppContext, app_context
from claws_tui.ui.dialogs.base import TextDialog
from claws_tui.ui.dialogs.form import Field, Form, Values
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.style.content import inline, joined, request_text
from claws_tui.ui.style.formatters import name_of, title_of
from claws_tui.ui.style.theme import MUTED


def allow(app: AppContext, approval: Approval, always: bool) -> None:
    team = app.team
    app.run_in_thread(lambda: approvals.approve(team, USER, approval.id, always), lambda _: app.reload_team())


def refuse(app: AppContext, approval: Approval) -> None:
    """Asks the user for a reason, and then denies the approval."""
    team = app.team
    requester = title_of(app.snapshot, approval.agent)

    def deny(values: Values) -> None:
        approvals.deny(team, USER, approval.id, values["reason"].strip() or None)

    reason = Field("reason", "Reason", "", "optional; it is told this")
    app.push_screen(Form(f"Refuse {requester}", [reason], deny, "refuse", inline(approval.summary, limit=200).plain))


class Approvals(TextDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("approval")

    def __init__(self, first: Approval) -> None:
        super().__init__("Approvals", Content(" "))
        self.add_class("-wide")
        self.current = first

    def on_mount(self) -> None:
        self._show()

    async def team_changed(self, events: list[Event]) -> None:
        queue = app_context(self).snapshot.approvals
        if queue:
            self.current = next((each for each in queue if each.id == self.current.id), queue[0])
            self._show()
        elif self.is_active:
            self.close()

    def on_screen_resume(self) -> None:
        self.call_later(self.team_changed, [])

    def _show(self) -> None:
        snapshot = app_context(self).snapshot
        approval = self.current
        ids = [each.id for each in snapshot.approvals] or [approval.id]
        place = ids.index(approval.id) + 1 if approval.id in ids else 1
        self.frame.border_title = inline(f"Approval {place} of {len(ids)}")
        asks = joined(name_of(snapshot, approval.agent, bold=True), inline(f"asks to use {approval.tool}", MUTED))
        # The summary of a long command only repeats its start, and would push the command out of view.
        head = joined(asks, inline(approval.summary, "bold", 400 if approval.is_diff else 72), gap="\n")
        self.text.show(joined(head, request_text(approval.detail, approval.is_diff), gap="\n\n"))
        self.footer.refresh_view()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("next", "previous") or len(app_context(self).snapshot.approvals) > 1

    def action_next(self, by: int = 1) -> None:
        queue = app_context(self).snapshot.approvals
        place = next((at for at, each in enumerate(queue) if each.id == self.current.id), 0)
        self.current = queue[(place + by) % len(queue)]
        self.scrolling.scroll_home(animate=False)
        self._show()

    def action_previous(self) -> None:
        self.action_next(-1)

    def action_approve(self) -> None:
        allow(app_context(self), self.current, always=False)

    def action_always(self) -> None:
        allow(app_context(self), self.current, always=True)

    def action_refuse(self) -> None:
        refuse(app_context(self), self.current)
