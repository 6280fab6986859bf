"""The Team, Merge queue, Tasks and Inbox panels beside the panes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from claws_tui.state.agents import AgentState
from claws_tui.state.inbox import Message
from claws_tui.state.tasks import TaskState
from claws_tui.team.status.overview import AgentView
from claws_tui.team.tasks.task_view import TaskView
from claws_tui.text import listing
from claws_tui.ui.context import app_context
from claws_tui.ui.model.merge_queue import QueueEntry
from claws_tui.ui.model.snapshot import TeamSnapshot
from claws_tui.ui.style import formatters
from claws_tui.ui.style.content import fitted, inline, joined, spread
from claws_tui.ui.style.theme import ACCENT, MUTED, WARN
from claws_tui.ui.widgets.virtual_list import VirtualList

_URGENCY = {TaskState.IN_PROGRESS: 0, TaskState.PENDING: 1, TaskState.COMPLETED: 2}
# From this width, the Team panel has room for both a state and a task.
_WIDE = 36


@dataclass(frozen=True)
class TeamRow:
    agent: AgentView
    # The lines of the tree to the left of a sub-agent.
    branches: str = ""
    # Set in a row that holds a warning about the agent above it.
    warning: str | None = None
    # The row stands for the user, above the sub-agents that they started.
    is_user: bool = False


def team_rows(snapshot: TeamSnapshot) -> list[TeamRow]:
    """Returns the Team panel's rows: each agent, then its warnings, then the tree of its sub-agents."""
    children: dict[str, list[AgentView]] = {}
    for subagent in snapshot.overview.subagents:
        parent = subagent.run.parent if subagent.run else ""
        children.setdefault(parent if parent in snapshot.agents else "", []).append(subagent)

    def below(parent: str, stem: str) -> Iterator[TeamRow]:
        for child in children.get(parent, []):
            last = child is children[parent][-1]
            yield TeamRow(child, stem + ("└" if last else "├"))
            yield from below(child.name, stem + (" " if last else "│"))

    rows = []
    for agent in snapshot.overview.agents:
        rows += [TeamRow(agent), *(TeamRow(agent, warning=each) for each in agent.warnings), *below(agent.name, "")]
    return [*rows, TeamRow(children[""][0], is_user=True), *below("", "")] if "" in children else rows


class Sidebar(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.team: VirtualList[TeamRow] = VirtualList(
            self._team_line,
            lambda row: (row.agent.name, row.warning or row.is_user or None),
            id="team",
            classes="framed -one-click",
        )
        self.queue: VirtualList[QueueEntry] = VirtualList(
            self._queue_line,
            lambda entry: entry.submission.id if entry.submission else entry.name,
            lines=2,
            id="queue",
            classes="framed",
        )
        self.queue.display = False
        self.tasks: VirtualList[TaskView] = VirtualList(
            self._task_line, lambda view: view.task.id, empty="No tasks yet", id="tasks", classes="framed"
        )
        self.inbox: VirtualList[Message] = VirtualList(
            self._message_line,
            lambda each: (each.to, each.id),
            empty="No mail yet",
            lines=2,
            id="inbox",
            classes="framed",
        )
        self.team.border_title = "Team"
        self.tasks.border_title = "Tasks"
        self.inbox.border_title = "Inbox"
        self._tasks: Mapping[str, TaskView] | None = None
        self._reserved: dict[str | None, TaskView] = {}
        self._name_width = 4

    def compose(self) -> ComposeResult:
        yield from (self.team, self.queue, self.tasks, self.inbox)

    def on_resize(self) -> None:
        self._share_height()

    def refresh_view(self) -> None:
        snapshot = app_context(self).snapshot
        ordered = self.tasks.items
        if snapshot.tasks is not self._tasks:
            self._tasks = snapshot.tasks
            ordered = sorted(snapshot.tasks.values(), key=lambda view: _URGENCY[view.task.status])
            self._reserved = {view.task.owner: view for view in reversed(ordered) if view.waiting_on}
            done = sum(view.task.status is TaskState.COMPLETED for view in ordered)
            self.tasks.border_title = joined(
                "Tasks", inline(f"{done}/{len(ordered)}" if ordered else "", f"not bold {MUTED}")
            )
        rows = team_rows(snapshot)
        self._name_width = max(
            (len(row.branches + formatters.title_of(snapshot, row.agent.name)) for row in rows), default=4
        )
        self.team.show(rows)
        self._show_queue(snapshot.queue)
        self.tasks.show(ordered, keep_top=True)
        self.inbox.show(snapshot.mail[::-1], keep_top=True)
        self._share_height()

    def _show_queue(self, entries: Sequence[QueueEntry]) -> None:
        """Shows the merge queue, whose panel is there only while it has something in it."""
        if self.queue.has_focus and not entries:
            self.screen.set_focus(self.team)
        if entries != self.queue.items:
            self.queue.border_title = joined("Merge queue", inline(str(len(entries)), f"not bold {MUTED}"))
            self.queue.display = bool(entries)
        self.queue.show(entries)

    def _share_height(self) -> None:
        """Gives each panel the height that it needs, within limits, and the inbox the rest."""
        queue = 2 * min(len(self.queue.items), max(1, self.size.height // 9)) + 2 if self.queue.items else 0
        height = self.size.height - queue
        wanted = max(1, len(self.tasks.items)) + 2
        team = max(3, min(len(self.team.items) + 2, max(height // 2, height - wanted - 6)))
        tasks = max(3, min(wanted, (height - team) * 2 // 3))
        for panel, lines in ((self.team, team), (self.queue, queue), (self.tasks, tasks)):
            if panel.styles.height is None or panel.styles.height.cells != lines:
                panel.styles.height = lines

    def _team_line(self, row: TeamRow, width: int) -> Content:
        app = app_context(self)
        agent = row.agent
        snapshot = app.snapshot
        if row.is_user:
            return inline("❯ you", MUTED)
        if row.warning:
            return Content.assemble("  ", inline(f"△ {row.warning}", WARN))
        glyph, word, style = formatters.state_of(snapshot, agent)
        state = inline(word, style)
        reserved = self._reserved.get(agent.name)
        if agent.current_task and agent.state is AgentState.WORKING and not snapshot.needs_user(agent):
            state = inline(f"#{agent.current_task}")
        elif reserved and (glyph, word, style) == formatters.STATES[AgentState.IDLE]:
            state = inline(f"after {listing(reserved.waiting_on, 3)}", MUTED)
        elif agent.current_task and width >= _WIDE:
            state = joined(state, inline(f"#{agent.current_task}"))
        commits = app.commits_ahead.get(agent.name)
        ahead = inline(f"↑{commits}" if commits else "", ACCENT)
        level = inline(agent.taint[:4] if snapshot.overview.classified and agent.taint.rank else "", WARN)
        name = Content.assemble((row.branches, MUTED), (glyph, style), " ", formatters.name_of(snapshot, agent.name))
        room = min(self._name_width + 2, width // 2 - 1)
        # Long names tend to differ at the end.
        name = Content.assemble(name[: room - 4], "…", name[-3:]) if len(name) > room > 7 else name
        left = joined(fitted(name, room), state, ahead, level)
        cost = formatters.cost_of(agent) if snapshot.own else Content()
        context = formatters.context_used(agent)
        # What the agent is doing matters more than its figures, which the details show too.
        for right in (joined(context, cost), cost):
            if left.cell_length + right.cell_length < width:
                return spread(left, right, width)
        return left

    def _queue_line(self, entry: QueueEntry, width: int) -> Content:
        glyph, word, style = formatters.queue_state(entry)
        name = joined(inline(glyph, style), formatters.name_of(app_context(self).snapshot, entry.name))
        return Content.assemble(spread(name, inline(word, style), width), "\n  ", formatters.queue_detail(entry))

    def _task_line(self, view: TaskView, width: int) -> Content:
        snapshot = app_context(self).snapshot
        task = view.task
        done = task.status is TaskState.COMPLETED
        if view.waiting_on:
            right = inline(f"← {listing(view.waiting_on, 3)}", WARN)
        elif task.id in snapshot.awaiting_merge:
            right = inline("← merge", WARN)
        elif done:
            right = inline({True: "merged", False: "to merge", None: ""}[view.details.merged], MUTED)
        else:
            right = (
                formatters.name_of(snapshot, task.owner).truncate(width // 3, ellipsis=True)
                if task.owner
                else Content()
            )
        left = joined(
            formatters.task_glyph(snapshot, view), inline(task.id, MUTED), inline(task.subject, MUTED if done else "")
        )
        return spread(left, right, width)

    def _message_line(self, message: Message, width: int) -> Content:
        route = formatters.route(app_context(self).snapshot, message)
        return Content.assemble(spread(route, formatters.receipt(message), width), "\n  ", formatters.gist(message))
