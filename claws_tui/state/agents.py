"""An agent's own files: how it is set up, whether it should run, and what it is doing."""

import functools
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from claws_tui.config.enums import Level, Mode
from claws_tui.state import atomic_io
from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile, OftenReadFile

HEARTBEAT_SECONDS = 5
# thClaws counts an agent with an older heartbeat as dead. claws applies this only to unmanaged agents.
STALE_SECONDS = 10


class AgentState(StrEnum):
    SPAWNING = "spawning"
    IDLE = "idle"
    WORKING = "working"
    WAITING = "waiting"
    PAUSED = "paused"
    STOPPED = "stopped"
    FAILED = "failed"


class TurnEnd(StrEnum):
    """How a turn ended."""

    AVAILABLE = "available"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    BLOCKED = "blocked"


class Target(StrEnum):
    RUNNING = "running"
    # Not running, but a message or a task starts it again.
    ASLEEP = "asleep"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass(frozen=True)
class Profile:
    """What an agent was started with. None means the team's setting."""

    cwd: str | None = None
    worktree: bool = False
    # The shared tree was asked for by name, which outranks its definition's isolation.
    stays_shared: bool = False
    # The name of its definition, where that is not its own name.
    definition: str | None = None
    role: str | None = None
    model: str | None = None
    thinking: str | None = None
    permission_mode: Mode | None = None
    plan_approval: bool = False
    # It is to start from the lead's conversation, and it has done so.
    wants_fork: bool = False
    forked: bool = False
    classification_ceiling: Level | None = None


@dataclass(frozen=True)
class DesiredState:
    """Whether the agent should be running. The supervisor starts or leaves it to match."""

    wanted: Target = Target.STOPPED
    reason: str | None = None
    asked_at: float = 0
    # A process was started for this wish, so finding none means that it died.
    launched: bool = False
    crashes: tuple[float, ...] = ()
    # It has been asked to shut down, and claims nothing more.
    draining: bool = False


@dataclass(frozen=True)
class Status:
    """The agent's status as thClaws stores it, with its heartbeat."""

    agent: str
    status: str
    last_heartbeat: int
    current_task: str | None = None


@dataclass(frozen=True)
class Activity:
    """The detail behind the status. Only the agent writes it."""

    state: AgentState = AgentState.SPAWNING
    pid: int | None = None
    reason: str | None = None
    action: str | None = None
    # When the state or the action began.
    since: float = 0
    # When a wait is due to end.
    until: float | None = None
    needs_user: bool = False
    # How its last turn ended, if that keeps it from starting another unprompted.
    halted: TurnEnd | None = None
    # When it last did something other than answer the idle nudge.
    worked_at: float = 0
    model: str | None = None
    context_tokens: int = 0
    context_window: int = 0
    tools: tuple[str, ...] = ()


class FailureCause(StrEnum):
    # The provider does not have the agent's model, or refuses it.
    MODEL = "model"
    OTHER = "other"


@dataclass(frozen=True)
class Failure:
    """Why the agent's last failed turn failed."""

    cause: FailureCause = FailureCause.OTHER
    # The model in the agent's profile at the time.
    model: str | None = None


def failure_file(team: TeamFolder, name: str) -> JsonFile[Failure]:
    return JsonFile(team, team.agent(name) / "failure.json", Failure, durable=False)


def record_failure(team: TeamFolder, name: str, cause: FailureCause) -> None:
    failure_file(team, name).write(Failure(cause, profile_file(team, name).get().model))


@functools.lru_cache(maxsize=256)
def profile_file(team: TeamFolder, name: str) -> JsonFile[Profile]:
    return OftenReadFile(team, team.agent(name) / "profile.json", Profile)


def desired_state_file(team: TeamFolder, name: str) -> JsonFile[DesiredState]:
    return JsonFile(team, team.agent(name) / "wish.json", DesiredState)


def activity_file(team: TeamFolder, name: str) -> JsonFile[Activity]:
    return JsonFile(team, team.agent(name) / "activity.json", Activity, durable=False)


def status_file(team: TeamFolder, name: str) -> JsonFile[Status]:
    fallback = {"agent": name, "status": AgentState.STOPPED.value, "last_heartbeat": 0}
    return JsonFile(team, team.agent(name) / "status.json", Status, fallback, durable=False)


def write_status(team: TeamFolder, name: str, state: AgentState, current_task: str | None = None) -> None:
    file = status_file(team, name)
    with file.lock():
        file.write(Status(name, state, int(time.time()), current_task))


def process_lock(team: TeamFolder, name: str) -> Path:
    """Returns the lock that the agent's process holds while it lives."""
    return team.agent(name) / "life.lock"


def is_alive(team: TeamFolder, name: str) -> bool:
    """Returns whether a process of claws holds the agent's life lock."""
    return atomic_io.is_held(process_lock(team, name))


def is_unmanaged(team: TeamFolder, name: str) -> bool:
    """Returns whether the agent is unmanaged: it has a fresh heartbeat that claws did not write."""
    status = status_file(team, name).read()
    if status is None or status.status in (AgentState.STOPPED, AgentState.FAILED):
        return False
    desired = desired_state_file(team, name).read()
    ours = desired is not None and (desired.wanted is Target.RUNNING or is_alive(team, name))
    return not ours and time.time() - status.last_heartbeat <= STALE_SECONDS


def is_running(team: TeamFolder, name: str) -> bool:
    """Returns whether the agent has a process, whether claws or another program started it."""
    return is_alive(team, name) or is_unmanaged(team, name)


def working_folder(team: TeamFolder, name: str) -> Path:
    # Stored relative to the workspace, so that a workspace can be moved.
    return team.workspace / (profile_file(team, name).get().cwd or "")
