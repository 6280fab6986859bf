"""A Claude Code team as a `TeamView`. Looking changes nothing in its folders."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.config.names import LEAD
from claws_tui.errors import ClawsError
from claws_tui.shell import processes
from claws_tui.state import atomic_io
from claws_tui.state.agents import AgentState
from claws_tui.state.atomic_io import Json
from claws_tui.state.events import Event
from claws_tui.state.inbox import Message
from claws_tui.state.roster import TeamState
from claws_tui.state.tasks import TaskState
from claws_tui.team.claude_code import convert, writes
from claws_tui.team.claude_code.cache import TeamCache
from claws_tui.team.claude_code.convert import ClaudeMessage
from claws_tui.team.claude_code.files import CLAUDE_LEAD, ClaudeFolder, claude_home, text_at
from claws_tui.team.status.overview import AgentView, Overview, Problem, ProblemCode
from claws_tui.team.tasks.task_view import TaskView
from claws_tui.text import listing, one_line

_AWAITED = {"permission_request": "for permission", "plan_approval_request": "for approval of its plan"}


def claude_code_teams() -> list[str]:
    folder = claude_home() / "teams"
    with diagnostics.log_and_continue("list Claude Code's teams", PermissionError):
        return sorted(name for name in atomic_io.names_in(folder) if (folder / name).is_dir())
    return []


class ClaudeCodeTeam:
    folder = None

    def __init__(self, name: str) -> None:
        names = claude_code_teams()
        if name not in names:
            there = f"Its teams are: {listing(names)}." if names else f"It has none in {claude_home() / 'teams'}."
            raise ClawsError(f"Claude Code has no team '{one_line(name, 70)}'. {there}")
        self.name = name
        self._files = ClaudeFolder(claude_home(), name)
        self._cache = TeamCache(self._files)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClaudeCodeTeam) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def path(self) -> Path:
        return self._files.path

    def watched(self) -> list[Path]:
        return [self._files.path, self._files.tasks_path, self._cache.path]

    def overview(self) -> Overview:
        messages = self._messages()
        tasks = self.tasks()
        config = self._files.config()
        ended = _why_ended(config or {}) if self.path.is_dir() else "Claude Code has removed the team"
        counts = Counter(view.task.status for view in tasks)
        unreadable = config is None and not ended
        text = "Its roster is missing or half-written, so members are told by their inboxes."
        return Overview(
            name=self.name,
            state=TeamState.STOPPED if ended else TeamState.RUNNING,
            reason=ended,
            agents=tuple(_agent_view(member, messages, tasks, not ended) for member in self._files.members()),
            pending=counts[TaskState.PENDING],
            in_progress=counts[TaskState.IN_PROGRESS],
            completed=counts[TaskState.COMPLETED],
            usage=convert.UNKNOWN_COST,
            problems=(Problem(ProblemCode.ROSTER_UNREADABLE, text),) if unreadable else (),
        )

    def _messages(self) -> list[ClaudeMessage]:
        self._cache.catch_up()
        return self._cache.messages()

    def tasks(self) -> list[TaskView]:
        return convert.task_views(self._files)

    def mail(self, name: str | None = None, limit: int | None = None) -> list[Message]:
        messages = self._messages()
        to = name and writes.find_member(self._files, name, "user", *(message.to for message in messages))
        chosen: list[Message] = [message for message in messages if to in (None, message.to)]
        return chosen[-limit:] if limit else chosen

    def events(self, limit: int = 1000, since: float = 0) -> list[Event]:
        self._cache.catch_up()
        return [event for event in self._cache.events() if event.at > since][-limit:]

    def log(self, name: str) -> Path:
        self._cache.catch_up()
        return self._cache.log(writes.find_member(self._files, name) if name == LEAD else name)

    def send(self, to: str, text: str) -> str:
        names = writes.send(self._files, to, text)
        self._cache.catch_up()
        ended = _why_ended(self._files.config() or {})
        receipt = f"Sent to {listing(names)}."
        return f"{receipt} Nobody may read it: {ended}." if ended else receipt

    def add_task(
        self, subject: str, description: str = "", owner: str | None = None, blocked_by: Sequence[str] = ()
    ) -> str:
        return writes.add_task(self._files, subject, description, owner, blocked_by)


def _why_ended(config: Json) -> str | None:
    """Returns why the team has ended, or None if it runs or that cannot be told. Only newer versions record a pid."""
    process = config.get("leadProcess")
    if not isinstance(process, dict) or type(process.get("pid")) is not int or _is_in_other_namespace(process):
        return None
    start = processes.start_time(process["pid"]) if process["pid"] > 0 else None
    recorded = text_at(process, "procStart")
    pid_was_reused = start and recorded.isdigit() and Path("/proc").is_dir() and start.split()[-1] != recorded
    return "Claude Code is not running" if start is None or pid_was_reused else None


def _is_in_other_namespace(process: Json) -> bool:
    """Returns whether the process is recorded in another pid namespace, outside which its pid means nothing."""
    namespace = text_at(process, "pidSpace")
    try:
        return "pid:[" in namespace and not namespace.endswith(os.readlink("/proc/self/ns/pid"))
    except OSError:
        # This system has no /proc.
        return False


def _state_and_reason(member: Json, said: Json, has_task: bool, running: bool) -> tuple[AgentState, str | None]:
    """Returns an agent's state. `said` is its control message, if that is the last message to or from it."""
    kind = said.get("type")
    if not running or kind == "shutdown_approved":
        return AgentState.STOPPED, None
    if kind in _AWAITED:
        return AgentState.WAITING, f"{_AWAITED[kind]}, in Claude Code"
    if kind == "idle_notification" and not member.get("isActive"):
        if said.get("idleReason") == "failed":
            return AgentState.FAILED, text_at(said, "failureReason")
        return AgentState.IDLE, None
    is_active = member.get("isActive", has_task)
    return AgentState.WORKING if is_active else AgentState.IDLE, None


def _agent_view(member: Json, messages: list[ClaudeMessage], tasks: list[TaskView], running: bool) -> AgentView:
    name = member["name"]
    held = next((view for view in tasks if view.task.owner == name and view.task.status is TaskState.IN_PROGRESS), None)
    last = next((message for message in reversed(messages) if name in (message.sender, message.to)), None)
    said = last.body if last and last.sender == name else {}
    state, reason = _state_and_reason(member, said, held is not None, running)
    cwd = text_at(member, "cwd")
    return AgentView(
        name=name,
        state=state,
        reason=reason,
        action=held.details.active_form if held and state is AgentState.WORKING else None,
        since=last.timestamp if last else convert.seconds_at(member, "joinedAt"),
        running=state is not AgentState.STOPPED,
        current_task=held.task.id if held else None,
        role=LEAD if name == CLAUDE_LEAD else text_at(member, "agentType"),
        color=text_at(member, "color") or None,
        cwd=Path(cwd) if cwd else None,
        model=text_at(member, "model") or None,
        usage=convert.UNKNOWN_COST,
    )
