"""The task board: every task, what it waits on and what waits on it."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content

from claws_tui.config.names import USER
from claws_tui.state.tasks import TaskState
from claws_tui.team.tasks import task_queue
from claws_tui.team.tasks.standing import Standing
from claws_tui.team.tasks.task_view import TaskView
from claws_tui.text import listing, money
from claws_tui.ui.context import app_context
from claws_tui.ui.dialogs import team_forms
from claws_tui.ui.dialogs.base import Choice, Confirm, Option
from claws_tui.ui.dialogs.prompts import if_confirmed
from claws_tui.ui.keys.actions import SCOPES
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.screens.base import FullScreen
from claws_tui.ui.style import formatters
from claws_tui.ui.style.content import facts, fitted, inline, joined, multiline
from claws_tui.ui.style.theme import MUTED, WARN, stylesheet
from claws_tui.ui.widgets.text_label import TextLabel
from claws_tui.ui.widgets.virtual_list import VirtualList

MOST_LINKED_TASKS = 20
_DONE = (Standing.CHECKED, Standing.UNCHECKED)


class Board(FullScreen):
    CSS_PATH = stylesheet("board")
    HELP_TITLE = SCOPES["board"]
    BINDINGS: ClassVar[list[BindingType]] = bindings("board")
    AUTO_FOCUS = "VirtualList"

    def __init__(self, task_id: str | None = None) -> None:
        super().__init__()
        self.rows: VirtualList[TaskView] = VirtualList(
            self._line, lambda view: view.task.id, id="board", classes="framed -picking"
        )
        self.detail = TextLabel()
        self._detail_frame = VerticalScroll(self.detail, id="task", classes="framed")
        self._first = task_id
        self._hide_completed = False
        self._id_width = 1
        self._in_view = ""

    def body(self) -> ComposeResult:
        yield self.rows
        yield self._detail_frame

    def on_mount(self) -> None:
        self.rows.empty = "No tasks here. The lead adds them as it plans, and so can you."
        self.refresh_view()
        self.rows.select(self._first)

    def refresh_view(self) -> None:
        every = sorted(app_context(self).snapshot.tasks.values(), key=lambda view: (len(view.task.id), view.task.id))
        open_ones = [view for view in every if app_context(self).snapshot.standing_of(view) not in _DONE]
        tally = app_context(self).snapshot.tally
        self._id_width = len(every[-1].task.id) if every else 1
        progress = (
            joined(inline(f"{tally.done} of {tally.total} done", MUTED), formatters.task_bar(tally, 16))
            if every
            else None
        )
        self.rows.border_title = joined("Task board", progress, gap="  ")
        self.rows.show(open_ones if self._hide_completed else every)
        self.on_virtual_list_moved()

    def _line(self, view: TaskView, width: int) -> Content:
        snapshot = app_context(self).snapshot
        task = view.task
        links = joined(
            inline(f"← {listing(task.blocked_by, 3)}" if task.blocked_by else "", WARN if view.waiting_on else MUTED),
            inline(f"→ {listing(task.blocks, 3)}" if task.blocks else "", MUTED),
        )
        wide = width >= 100
        right = [
            fitted(formatters.name_of(snapshot, task.owner) if task.owner else inline("–", MUTED), 14 if wide else 9),
            fitted(formatters.task_state(snapshot, view), 24 if wide else 21),
            fitted(links, 20 if wide else 10),
        ]
        if wide:
            right.append(fitted(inline(money(view.usage.cost_usd) if view.usage.requests else "", MUTED), 7))
        number = Content.styled(task.id.rjust(self._id_width), MUTED)
        left = joined(formatters.task_glyph(snapshot, view), number, inline(task.subject))
        return joined(fitted(left, min(70, width - sum(each.cell_length + 1 for each in right))), *right)

    def on_virtual_list_moved(self) -> None:
        view = self.rows.current
        frame = self._detail_frame
        frame.display = view is not None
        if view:
            if self._in_view != view.task.id:
                self._in_view = view.task.id
                frame.scroll_home(animate=False)
            frame.border_title = inline(f"#{view.task.id} {view.task.subject}")
            self.detail.show(self._details(view))
        self.footer.refresh_view()

    def _details(self, view: TaskView) -> Content:
        snapshot = app_context(self).snapshot
        task = view.task
        details = view.details
        reserved = "reserved for" if task.status is TaskState.PENDING else None
        owner = joined(reserved, formatters.name_of(snapshot, task.owner)) if task.owner else None
        author = snapshot.agents.get(task.owner or "")
        failure = author.failure if author and snapshot.standing_of(view).is_failure else None
        about = facts(
            ("State", joined(formatters.task_state(snapshot, view), owner, gap=" · ")),
            ("Why", failure.text if failure else None),
            *(("" if at else "Waits on", line) for at, line in enumerate(self._linked_tasks(task.blocked_by))),
            *(("" if at else "Holds up", line) for at, line in enumerate(self._linked_tasks(task.blocks))),
            ("Result", details.summary),
            ("Commit", details.commit[:10] if details.commit else None),
            ("Note", details.note),
            ("Cost", money(view.usage.cost_usd) if view.usage.requests else None),
            ("Level", details.level if details.level.rank else None),
        )
        return joined(about, multiline(task.description[:20_000]), gap="\n\n")

    def _linked_tasks(self, ids: tuple[str, ...]) -> list[Content]:
        snapshot = app_context(self).snapshot
        views = [snapshot.tasks[each] for each in ids[:MOST_LINKED_TASKS] if each in snapshot.tasks]
        return [joined(formatters.task_glyph(snapshot, v), inline(f"#{v.task.id} {v.task.subject}")) for v in views]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        view = self.rows.current
        task = view.task if view and app_context(self).snapshot.own else None
        unfinished = task is not None and task.status is not TaskState.COMPLETED
        needs = {"edit": task, "delete": task, "reassign": unfinished, "release": unfinished and task and task.owner}
        return bool(needs.get(action, True))

    def on_virtual_list_chosen(self) -> None:
        if self.check_action("edit", ()):
            self.action_edit()

    def action_add(self) -> None:
        self.app.push_screen(team_forms.new_task_form(app_context(self).view, app_context(self).snapshot))

    def action_edit(self) -> None:
        if view := self.rows.current:
            self.app.push_screen(team_forms.edit_task_form(app_context(self).team, app_context(self).snapshot, view))

    def action_reassign(self) -> None:
        if view := self.rows.current:
            task = view.task
            owners = team_forms.owners(app_context(self).snapshot)

            def chosen(option: Option | None) -> None:
                if option:
                    self._give(task.id, option.value)

            self.app.push_screen(Choice(f"Give task #{task.id} to", owners, task.owner or ""), chosen)

    def action_release(self) -> None:
        if view := self.rows.current:
            self._give(view.task.id, "")

    def _give(self, task_id: str, owner: str) -> None:
        team = app_context(self).team

        def give() -> str:
            task_queue.update(team, USER, task_id, owner=owner, release=not owner)
            return f"Gave task #{task_id} to {owner}." if owner else f"Task #{task_id} is back in the queue."

        app_context(self).mutate(give)

    def action_delete(self) -> None:
        if view := self.rows.current:
            app = app_context(self)
            task = view.task
            team = app.team

            def delete() -> str:
                return f"Deleted task #{task_queue.delete(team, USER, task.id).id}."

            question = Confirm(f"Delete task #{task.id}?", inline(task.subject), "delete")
            if_confirmed(app, question, lambda: app.mutate(delete))

    def action_completed(self) -> None:
        self._hide_completed = not self._hide_completed
        self.footer.labels["board.completed"] = "show done" if self._hide_completed else "hide done"
        self.refresh_view()
