"""The rows of the side panels."""

from collections.abc import Iterator
from dataclasses import dataclass

from textual.content import Content

from claws_tui.state.agents import AgentState
from claws_tui.state.inbox import Message
from claws_tui.state.tasks import TaskState
from claws_tui.team.status.needs_you import Need, NeedKind
from claws_tui.team.status.overview import AgentView
from claws_tui.team.tasks.standing import Standing
from claws_tui.team.tasks.task_view import TaskView
from claws_tui.text import listing
from claws_tui.ui.model.merge_queue import QueueEntry
from claws_tui.ui.model.snapshot import TeamSnapshot, spoken_words
from claws_tui.ui.style import formatters
from claws_tui.ui.style.content import fitted, inline, joined, spread
from claws_tui.ui.style.theme import ACCENT, BAD, MUTED, WARN

# From this width, a row has room for a task's number besides a state.
_WIDE = 36
# With less room than this, a need's text is left out.
_TEXT_CELLS = 18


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


def need_line(snapshot: TeamSnapshot, need: Need, width: int) -> Content:
    style = formatters.need_style(need)
    name = formatters.name_of(snapshot, need.agent) if need.agent else inline("team")
    name = name.truncate(max(4, width - len(need.kind.label) - 3), ellipsis=True)
    head = joined(inline(formatters.need_glyph(need), style), name, inline(need.kind.label, style))
    text = formatters.crux(need.text) if need.kind is NeedKind.QUESTION else need.text
    return joined(head, inline(text, MUTED) if width - head.cell_length > _TEXT_CELLS else None)


def team_line(
    snapshot: TeamSnapshot, row: TeamRow, width: int, name_width: int, commits: int, reserved: TaskView | None
) -> Content:
    """`commits` is how many of the agent's are not merged, and `reserved` a task of its that waits on others."""
    agent = row.agent
    if row.is_user:
        return inline("❯ you", MUTED)
    if row.warning:
        return Content.assemble("  ", inline(f"△ {row.warning}", WARN))

    glyph, word, style = formatters.state_of(snapshot, agent)
    name = Content.assemble((row.branches, MUTED), (glyph, style), " ", formatters.name_of(snapshot, agent.name))
    room = min(name_width + 2, max(12, width // 3))
    # Long names tend to differ at the end.
    name = fitted(Content.assemble(name[: room - 4], "…", name[-3:]) if len(name) > room > 7 else name, room)
    task = inline(f"#{agent.current_task}" if agent.current_task and width >= _WIDE else "", MUTED)
    level = inline(agent.taint[:4] if snapshot.overview.classified and agent.taint.rank else "", WARN)
    marks = joined(inline(f"↑{commits}" if commits else "", ACCENT), level)
    cost = formatters.cost_of(agent) if snapshot.own else Content()

    if (glyph, word, style) == formatters.STATES[AgentState.WORKING]:
        left = joined(name, task, level, inline(formatters.brief(agent.action or word)))
        age = inline(formatters.age_of(snapshot, agent), MUTED)
        # What the agent is doing matters more than its figures, which the details show too.
        figures = joined(inline(f"↑{commits}" if commits else "", ACCENT), age, cost)
        return spread(left, figures if left.cell_length + figures.cell_length < width else age, width)

    state = joined(inline(word, style), task)
    if reserved and (glyph, word, style) == formatters.STATES[AgentState.IDLE]:
        state = inline(f"after {listing(reserved.waiting_on, 3)}", MUTED)
    left = joined(name, state, marks)
    for right in (joined(formatters.context_used(agent), cost), cost):
        if left.cell_length + right.cell_length < width:
            return spread(left, right, width)
    return left


def queue_line(snapshot: TeamSnapshot, entry: QueueEntry, width: int) -> Content:
    glyph, word, style = formatters.queue_state(entry)
    name = joined(inline(glyph, style), formatters.name_of(snapshot, entry.name))
    return Content.assemble(spread(name, inline(word, style), width), "\n  ", formatters.queue_detail(entry))


def task_line(snapshot: TeamSnapshot, view: TaskView, width: int) -> Content:
    task = view.task
    standing = snapshot.standing_of(view)
    if standing.is_failure:
        right = inline(standing, BAD)
    elif view.waiting_on:
        right = inline(f"← {listing(view.waiting_on, 3)}", WARN)
    elif task.id in snapshot.awaiting_merge:
        right = inline("← merge", WARN)
    elif view.details.merged is False and task.owner in snapshot.held:
        right = inline("held", WARN)
    elif standing is Standing.UNCHECKED:
        right = inline(standing if snapshot.own else "", MUTED)
    elif standing is Standing.CHECKED:
        right = inline({True: "merged", False: "to merge", None: ""}[view.details.merged], MUTED)
    elif task.owner:
        right = formatters.name_of(snapshot, task.owner).truncate(width // 3, ellipsis=True)
    else:
        right = Content()

    is_done = task.status is TaskState.COMPLETED and not standing.is_failure
    subject = inline(task.subject, MUTED if is_done else "")
    return spread(joined(formatters.task_glyph(snapshot, view), inline(task.id, MUTED), subject), right, width)


def message_line(snapshot: TeamSnapshot, message: Message, width: int) -> Content:
    route = spread(formatters.route(snapshot, message), formatters.receipt(message), width)
    return Content.assemble(route, "\n  ", inline(spoken_words(message)))
