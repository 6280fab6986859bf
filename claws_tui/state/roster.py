"""Who is on the team (`config.json`, thClaws' own file) and how the team is doing (`team.json`, ours)."""

import functools
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from claws_tui.config.enums import WORKTREE, Level
from claws_tui.config.names import LEAD, is_name
from claws_tui.errors import ClawsError
from claws_tui.state import agents, atomic_io
from claws_tui.state.atomic_io import Json
from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile, OftenReadFile
from claws_tui.text import listing, one_line


@dataclass(frozen=True)
class Member:
    name: str
    prompt: str = ""
    role: str = ""
    color: str | None = None
    cwd: str | None = None
    is_active: bool = False
    tmux_pane_id: str | None = None
    isolation: str | None = None

    def __post_init__(self) -> None:
        if not is_name(self.name):
            raise ValueError("a member's name is not valid")


@dataclass(frozen=True)
class Roster:
    name: str
    description: str | None = None
    created_at: int = 0
    lead_agent_id: str = LEAD
    members: tuple[Member, ...] = ()

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    def member(self, name: str) -> Member | None:
        return next((member for member in self.members if member.name == name), None)


class TeamState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"
    COMPLETED = "completed"
    DISBANDED = "disbanded"
    TIMED_OUT = "timed_out"

    @property
    def ended(self) -> bool:
        return self in (TeamState.COMPLETED, TeamState.DISBANDED, TeamState.TIMED_OUT)


class PauseCause(StrEnum):
    BY_HAND = "by_hand"
    BUDGET = "budget"
    LEAD_FAILED = "lead_failed"
    # The file gives only a text, and not one that claws wrote.
    OTHER = "other"


@dataclass(frozen=True)
class TeamInfo:
    state: TeamState = TeamState.RUNNING
    reason: str | None = None
    # Why the team is paused, if it is. It is separate from `state` since a lead can go on after its team has ended.
    paused: str | None = None
    pause_cause: PauseCause | None = None
    # The flags that the team was started with, under the keys of a settings file.
    options: dict[str, Any] = field(default_factory=dict)
    accept_all: bool = False
    # A command that exists to start a team was used, which switches teams on where the setting is unset.
    consent: bool = False
    task: str | None = None
    # The role of the lead in a team file; a message to it reaches the lead.
    lead_alias: str | None = None
    idle_timeout_seconds: float | None = None
    max_lifetime_seconds: float | None = None
    # Teams from a file have both timers on, unless they are set to 0.
    timed: bool = False
    classification_ceiling: Level | None = None
    # TeamCreate started it with its tasks, so each lands as it completes, and the longest chain goes first.
    self_running: bool = False
    # The model is the demo's script.
    demo: bool = False


def _upgrade_roster(raw: Json) -> Json:
    """Converts an older thClaws roster, which lists `agents` with `instructions`, and drops the lead from `members`."""
    members = raw.get("members") or raw.get("agents") or []
    if not isinstance(members, list):
        return raw
    members = [{"prompt": m.get("instructions"), **m} if isinstance(m, dict) else m for m in members]
    others = {key: value for key, value in raw.items() if key != "agents"}
    return others | {"members": [m for m in members if not (isinstance(m, dict) and m.get("name") == LEAD)]}


def _upgrade_info(raw: Json) -> Json:
    """Adds the cause of a pause to a file from the first release, which stored only these sentences."""
    text = raw.get("paused")
    if not isinstance(text, str) or raw.get("pause_cause"):
        return raw
    if text.endswith("budget is spent"):
        return raw | {"pause_cause": PauseCause.BUDGET}
    causes = {"paused by hand": PauseCause.BY_HAND, "the lead failed": PauseCause.LEAD_FAILED}
    return raw | {"pause_cause": causes.get(text, PauseCause.OTHER)}


def _with_lost_members(team: TeamFolder, roster: Roster) -> Roster:
    """Adds the teammates that have a profile but were lost from a damaged roster.

    They would otherwise go on running, out of reach of messages and of a shutdown.
    """
    names = sorted(set(filter(is_name, atomic_io.names_in(team.path / "agents"))) - {LEAD, *roster.names})
    profiles = {name: profile for name in names if (profile := agents.profile_file(team, name).read())}
    lost = (Member(name, isolation=WORKTREE if profile.worktree else None) for name, profile in profiles.items())
    return replace(roster, members=(*roster.members, *lost))


@functools.lru_cache(maxsize=8)
def roster_file(team: TeamFolder) -> JsonFile[Roster]:
    fallback = {"name": team.key or team.workspace.name or "team"}
    restore = functools.partial(_with_lost_members, team)
    return OftenReadFile(team, team.path / "config.json", Roster, fallback, upgrade=_upgrade_roster, restore=restore)


@functools.lru_cache(maxsize=8)
def info_file(team: TeamFolder) -> JsonFile[TeamInfo]:
    return OftenReadFile(team, team.path / "team.json", TeamInfo, upgrade=_upgrade_info)


def put_member(team: TeamFolder, member: Member) -> None:
    """Adds `member` to the roster, or replaces the entry with its name."""
    file = roster_file(team)
    with file.lock():
        members = {each.name: each for each in file.get().members} | {member.name: member}
        file.update(members=tuple(members.values()))


def agent_names(team: TeamFolder) -> list[str]:
    return [LEAD, *roster_file(team).get().names]


def find_agent(team: TeamFolder, name: str, *others: str) -> str:
    """Returns `name` if it is the lead's, a teammate's or among `others`.

    The lead's role in a team file gives the lead.
    """
    names = [*agent_names(team), *others]
    if name in names:
        return name
    if name == info_file(team).get().lead_alias:
        return LEAD
    raise ClawsError(f"There is nobody called '{one_line(name, 70)}'. The names are: {listing(names, 70)}.")
