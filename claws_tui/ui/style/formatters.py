"""Formats agents, tasks and messages as short styled text. A state has a glyph and a word as well as a color."""

import math
import re
import time
from collections.abc import Iterable

from textual.content import Content

from claws_tui.config.names import RUNTIME, USER, shown_name
from claws_tui.state import control_messages
from claws_tui.state.agents import AgentState
from claws_tui.state.control_messages import TurnEnd
from claws_tui.state.inbox import Message
from claws_tui.state.subagent_runs import RunOutcome
from claws_tui.state.submissions import SubmissionState
from claws_tui.state.tasks import TaskState
from claws_tui.team.status.needs_you import Need, NeedKind
from claws_tui.team.status.overview import AgentView, StopCause
from claws_tui.team.tasks.standing import Standing, Tally
from claws_tui.team.tasks.task_view import TaskView
from claws_tui.text import duration, listing, money, one_line
from claws_tui.ui.model.merge_queue import QueueEntry
from claws_tui.ui.model.snapshot import TeamSnapshot
from claws_tui.ui.style.content import inline, joined
from claws_tui.ui.style.theme import ACCENT, BAD, GOOD, MUTED, WARN, agent_color

NEEDS_YOU = "◆"
STATES = {
    AgentState.WORKING: ("●", "working", ACCENT),
    AgentState.IDLE: ("○", "idle", MUTED),
    AgentState.SPAWNING: ("◌", "starting", MUTED),
    AgentState.WAITING: ("◔", "waiting", WARN),
    AgentState.PAUSED: ("‖", "paused", WARN),
    AgentState.STOPPED: ("■", "stopped", MUTED),
    AgentState.FAILED: ("✗", "failed", BAD),
}
_HALTS = {TurnEnd.BLOCKED: ("⊘", "blocked", WARN), TurnEnd.INTERRUPTED: ("⊘", "interrupted", WARN)}
_OUTCOMES = {
    RunOutcome.SUCCESS: ("✓", "done", GOOD),
    RunOutcome.ERROR: ("✗", "error", BAD),
    RunOutcome.TIMEOUT: ("✗", "timed out", BAD),
    RunOutcome.UNKNOWN: ("■", "ended", MUTED),
}
_QUEUE_STATES = {
    SubmissionState.REVIEWING: ("◔", "in review", WARN),
    SubmissionState.WAITING: ("◌", "waiting", MUTED),
    SubmissionState.CHECKING: ("●", "checking", ACCENT),
    SubmissionState.HELD: (NEEDS_YOU, "held", f"bold {WARN}"),
}


_OF_THE_AGENT = (NeedKind.AGENT_FAILED, NeedKind.AGENT_STUCK)


def need_glyph(need: Need) -> str:
    return "✗" if need.kind.is_failure else NEEDS_YOU


def need_style(need: Need) -> str:
    return BAD if need.kind.is_failure else WARN


def needs_in_words(snapshot: TeamSnapshot, needs: Iterable[Need]) -> list[str]:
    """Returns a phrase for each, such as "conflict (qa)"."""
    return [f"{each.kind.label} ({title_of(snapshot, each.agent) if each.agent else 'team'})" for each in needs]


def crux(text: str) -> str:
    """Returns the last sentence that asks something, since a model tends to give the background first."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", text[-2000:])
    return one_line(next((each for each in reversed(sentences) if each.rstrip("* ").endswith("?")), text), 400)


def need_you(number: int) -> str:
    return f"{number} {'needs' if number == 1 else 'need'} you"


def task_bar(tally: Tally, width: int) -> Content:
    """Returns a bar of the tasks: checked, unchecked, failed and open. One failure among many still gets a cell."""
    failed = math.ceil(width * tally.failed / tally.total)
    done = min(width - failed, width * tally.done // tally.total)
    checked = min(done, width * tally.checked // tally.total)
    parts = [("━" * checked, GOOD), ("━" * (done - checked), MUTED), ("━" * failed, BAD)]
    return Content.assemble(*parts, ("─" * (width - done - failed), "$line"))


def state_of(snapshot: TeamSnapshot, agent: AgentView) -> tuple[str, str, str]:
    """Returns the glyph and the word for an agent's state, and their style."""
    if agent.run and agent.run.outcome:
        return ("■", "killed", MUTED) if agent.run.killed else _OUTCOMES[agent.run.outcome]
    if agent.lost:
        return "✗", "gone", BAD
    if agent.state is not AgentState.FAILED and snapshot.needs_user(agent):
        return NEEDS_YOU, "needs you", f"bold {WARN}"
    need = snapshot.need_of(agent.name)
    if need and need.kind not in _OF_THE_AGENT and agent.state in (AgentState.IDLE, AgentState.STOPPED):
        return need_glyph(need), need.kind.label, need_style(need)
    if agent.state is AgentState.IDLE and agent.halted in _HALTS:
        return _HALTS[agent.halted]
    if agent.run and not agent.running and agent.run.started_at is None:
        return "◌", "queued", MUTED
    if agent.stop_cause is StopCause.NOT_STARTED:
        return "·", "not started", MUTED
    return STATES[agent.state]


def title_of(snapshot: TeamSnapshot, name: str) -> str:
    """Returns what the screen calls an actor: "you", a sub-agent's title, or an agent's name."""
    if name == USER:
        return "you"
    agent = snapshot.agents.get(name)
    return agent.run.title if agent and agent.run else shown_name(name)


def name_of(snapshot: TeamSnapshot, name: str, bold: bool = False) -> Content:
    """Returns an actor's title in that actor's color."""
    if name == RUNTIME:
        style = MUTED
    elif name in (USER, snapshot.lead):
        style = "$foreground"
    else:
        agent = snapshot.agents.get(name)
        style = agent_color(name, agent.color if agent else None)
    return inline(title_of(snapshot, name), f"bold {style}" if bold else style, 70)


def is_ticking(snapshot: TeamSnapshot, agent: AgentView) -> bool:
    """Returns whether an agent's title shows a running time. Waiting for the user shows none, to stay idle."""
    counting_down = agent.until is not None and agent.until > time.time()
    return counting_down or (snapshot.own and agent.state is AgentState.WORKING and agent.since > 0)


def brief(action: str) -> str:
    """Returns an action for a narrow place: a command without its tool's name, and a file without its folders."""
    tool, _, subject = action.partition(" ")
    if tool in ("Read", "Write", "Edit"):
        return f"{tool} {subject.rpartition('/')[2]}"
    return subject if tool == "Bash" and subject else action


def age_of(snapshot: TeamSnapshot, agent: AgentView) -> str:
    """Returns how long an agent has been working, or "" if its title does not show that."""
    return duration(time.time() - agent.since) if is_ticking(snapshot, agent) and not agent.until else ""


def context_used(agent: AgentView) -> Content:
    if not (agent.context_window and agent.context_tokens):
        return Content()
    share = agent.context_tokens / agent.context_window
    return inline(f"{max(share, 0.01):.0%}", WARN if share >= 0.8 else MUTED)


def cost_of(agent: AgentView) -> Content:
    cost = agent.usage.cost_usd
    return Content() if cost == 0 else inline("$?" if cost is None else money(cost), MUTED)


def task_glyph(snapshot: TeamSnapshot, view: TaskView) -> Content:
    standing = snapshot.standing_of(view)
    if standing.is_failure:
        return inline("✗", BAD)
    if view.task.status is TaskState.COMPLETED:
        return inline("✓", GOOD) if standing is Standing.CHECKED else inline("□", MUTED)
    if view.task.status is TaskState.IN_PROGRESS:
        return inline("●", ACCENT)
    return inline("⊘", WARN) if view.waiting_on or view.task.id in snapshot.awaiting_merge else inline("○", MUTED)


def task_state(snapshot: TeamSnapshot, view: TaskView) -> Content:
    details = view.details
    standing = snapshot.standing_of(view)
    if standing.is_failure:
        return inline(standing, BAD)
    if view.task.status is TaskState.COMPLETED:
        checked = inline(standing, GOOD if standing is Standing.CHECKED else MUTED)
        merged = {True: inline("merged"), False: inline("not merged", WARN), None: None}[details.merged]
        return joined(checked, merged, gap=", ") if snapshot.own else inline("done", MUTED)
    if view.task.status is TaskState.IN_PROGRESS:
        return inline("in progress", ACCENT)
    if view.waiting_on:
        return inline(f"waits on {listing(view.waiting_on, 4)}", WARN)
    return inline("waits for a merge", WARN) if view.task.id in snapshot.awaiting_merge else inline("ready", MUTED)


def queue_state(entry: QueueEntry) -> tuple[str, str, str]:
    """Returns the glyph and the word for where work is in the merge queue, and their style."""
    return _QUEUE_STATES[entry.submission.state] if entry.submission else ("✗", "sent back", BAD)


def queue_detail(entry: QueueEntry) -> Content:
    """Returns why work is held, or else the reviewer's verdict, or else where it is going."""
    submission = entry.submission
    verdict = entry.verdict
    if submission and submission.reason:
        return inline(submission.reason_for_user, WARN)
    if verdict and verdict.approved is False:
        return inline(f"reviewer: {verdict.findings}")
    approved = inline("✓ approved", GOOD) if verdict and verdict.approved else None
    return joined(approved, inline(f"→ {submission.into}" if submission else "", MUTED))


def route(snapshot: TeamSnapshot, message: Message) -> Content:
    """Returns a message's sender and recipient."""
    return joined(name_of(snapshot, message.sender), name_of(snapshot, message.to), gap=" → ")


def receipt(message: Message) -> Content:
    """Returns whether a message has been read, in one word."""
    return inline("read", MUTED) if message.read else inline("new" if message.to == USER else "queued", WARN)


def gist(message: Message) -> Content:
    """Returns a message on one line. A control message is muted."""
    return inline(
        message.summary or control_messages.in_words(message), MUTED if control_messages.parse(message) else ""
    )


def clock(at: float, seconds: bool = False) -> str:
    """Returns the time of day, with the date if that is not today's."""
    try:
        then = time.localtime(at)
    except (OverflowError, OSError, ValueError):
        return "?"
    day = "" if then[:3] == time.localtime(time.time())[:3] else "%b %d "
    return time.strftime(day + ("%H:%M:%S" if seconds else "%H:%M"), then)
