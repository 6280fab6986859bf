"""The team at a glance, for `status`, the workstation and the lead. It reads small files only, and never git."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from claws_tui.config.choices import Level, Mode
from claws_tui.config.names import LEAD
from claws_tui.errors import ClawsError
from claws_tui.state import agents, queue, usage
from claws_tui.state.agents import Activity, AgentState, Wanted, Wish
from claws_tui.state.files import Json
from claws_tui.state.folder import TeamFolder
from claws_tui.state.overlaps import warnings
from claws_tui.state.roster import Member, TeamState, info_file, roster_file
from claws_tui.state.runs import Run, listed_runs
from claws_tui.state.taint import taint_of
from claws_tui.state.usage import Usage
from claws_tui.team import launching, permissions, trust
from claws_tui.team.settings import settings_for
from claws_tui.text import count, duration, money, one_line

LOW_DISK_BYTES = 1024 * 1024
_FOREIGN_STATES = {"alive": AgentState.IDLE, "active": AgentState.WORKING} | {each.value: each for each in AgentState}


@dataclass(frozen=True)
class AgentView:
    name: str
    state: AgentState
    # Why it is waiting, stopped or failed.
    reason: str | None = None
    action: str | None = None
    since: float = 0
    until: float | None = None
    needs_user: bool = False
    running: bool = False
    # It should be running and nothing is restarting it: a resume brings it back.
    lost: bool = False
    pid: int | None = None
    current_task: str | None = None
    role: str = ""
    color: str | None = None
    cwd: Path | None = None
    branch: str | None = None
    model: str | None = None
    taint: Level = Level.PUBLIC
    permission_mode: Mode = Mode.ACCEPT_EDITS
    usage: Usage = field(default_factory=Usage)
    context_tokens: int = 0
    context_window: int = 0
    tools: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # Set for a sub-agent.
    run: Run | None = None

    def to_json(self) -> Json:
        shown = ("reason", "action", "needs_user", "pid", "current_task", "role", "branch", "model", "taint")
        return {
            "name": self.name,
            "status": self.state,
            **{name: getattr(self, name) for name in shown},
            "permission_mode": self.permission_mode,
            "cwd": self.cwd and str(self.cwd),
            **self.usage.to_json(),
            "context_tokens": self.context_tokens,
            "context_window": self.context_window,
            "last_activity": int(self.since),
            "warnings": list(self.warnings),
        }

    def doing(self, now: float) -> str:
        """What it is doing or why it is not, in a few words."""
        if self.until and self.until > now:
            return f"{self.reason}; again in {duration(self.until - now + 1)}"
        return one_line(self.reason or self.action or "", 200)


@dataclass(frozen=True)
class Overview:
    name: str
    state: TeamState
    # The lead first, then the members in the roster's order.
    agents: tuple[AgentView, ...]
    subagents: tuple[AgentView, ...] = ()
    reason: str | None = None
    # False where there is no roster, and the lead works alone.
    exists: bool = True
    pending: int = 0
    in_progress: int = 0
    completed: int = 0
    usage: Usage = field(default_factory=Usage)
    budget_usd: float | None = None
    demo: bool = False
    sandbox_setting: str = "workspace"
    classified: bool = False
    # What is wrong with the set-up, each with what to do about it.
    problems: tuple[str, ...] = ()

    @property
    def taint(self) -> Level:
        return max((agent.taint for agent in (*self.agents, *self.subagents)), key=lambda level: level.rank)

    @property
    def sandbox(self) -> str:
        """What confines commands: bubblewrap, landlock, off (by the settings) or none (the system has neither)."""
        # Finding out runs a program, so it is left until somebody asks.
        from claws_tui.shell.sandbox import in_use

        return in_use(self.sandbox_setting)

    @property
    def spending(self) -> str:
        return money(self.usage.cost_usd) + ("" if self.budget_usd is None else f" of {money(self.budget_usd)}")

    def to_json(self) -> Json:
        team = {"name": self.name, "status": self.state, "reason": self.reason, "taint": self.taint}
        return {
            "team": team | self.usage.to_json() | {"budget_usd": self.budget_usd, "sandbox": self.sandbox},
            "agents": [agent.to_json() for agent in self.agents],
            "subagents": [agent.to_json() for agent in self.subagents],
            "tasks": {"pending": self.pending, "in_progress": self.in_progress, "completed": self.completed},
            "problems": list(self.problems),
        }


def overview(team: TeamFolder) -> Overview:
    roster, info, board = roster_file(team).get(), info_file(team).get(), queue.read(team, repair=False)
    overlaps = warnings(team)
    members = tuple(
        agent_view(team, member.name, member, board.held_by(member.name), overlaps.get(member.name, []))
        for member in (Member(LEAD, role="lead"), *roster.members)
    )
    helpers = tuple(agent_view(team, run.name, run=run) for run in listed_runs(team))
    active = any(agent.running or agent.state is AgentState.SPAWNING for agent in (*members, *helpers))
    state, reason = TeamState.RUNNING if active else TeamState.STOPPED, None
    if info.paused:
        state, reason = TeamState.PAUSED, info.paused
    elif info.state.ended:
        state, reason = info.state, info.reason
    budget, problems, confinement, classified = None, [], Overview.sandbox_setting, False
    try:
        settings = settings_for(team)
        budget, problems = settings.budget_usd, list(settings.warnings)
        confinement, classified = settings.sandbox, bool(settings.classified_paths)
        if waiting := trust.untrusted(team):
            problems.append(f"Not in effect until `claws trust`: {count(len(waiting), 'setting')} of this repository.")
    except ClawsError as error:
        problems.append(str(error))
    if any(agent.lost for agent in members):
        problems.append("The team's processes have gone. `claws resume` brings it back where it was.")
    if _is_disk_full(team):
        problems.append("The disk is full. Agents wait, and go on by themselves once there is space.")
    return Overview(
        name=roster.name,
        state=state,
        reason=reason,
        agents=members,
        subagents=helpers,
        exists=roster_file(team).path.exists(),
        pending=board.pending,
        in_progress=len(board.claimed),
        completed=board.completed,
        usage=usage.totals_file(team).get(),
        budget_usd=budget,
        demo=info.demo,
        sandbox_setting=confinement,
        classified=classified,
        problems=tuple(problems),
    )


def _is_disk_full(team: TeamFolder) -> bool:
    if not team.path.is_dir():
        return False
    disk = os.statvfs(team.path)
    return disk.f_blocks > 0 and (disk.f_bfree if os.geteuid() == 0 else disk.f_bavail) * disk.f_frsize < LOW_DISK_BYTES


def agent_view(
    team: TeamFolder,
    name: str,
    member: Member | None = None,
    task: str | None = None,
    overlaps: list[str] | None = None,
    run: Run | None = None,
) -> AgentView:
    profile, alive = agents.profile_file(team, name).get(), agents.is_alive(team, name)
    last = agents.activity_file(team, name).get()
    wish = None if alive else agents.wish_file(team, name).read()
    lost = wish is not None and wish.wanted is Wanted.RUNNING and not launching.is_supervised(team)
    now = last if alive else _without_process(team, name, last, wish, lost)
    foreign = not alive and agents.is_foreign(team, name)
    return AgentView(
        name=name,
        state=now.state,
        reason=now.reason,
        action=now.action,
        since=now.since,
        until=now.until,
        needs_user=now.needs_user,
        running=alive or foreign,
        lost=lost,
        pid=now.pid,
        current_task=task,
        role=profile.role or (member.role if member else ""),
        color=member.color if member else None,
        cwd=team.workspace / (profile.cwd or (member.cwd if member else None) or ""),
        branch=team.branch(name) if member and (profile.worktree or member.isolation) else None,
        model=last.model or profile.model,
        taint=taint_of(team, name),
        permission_mode=_mode(team, name),
        usage=usage.agent_usage_file(team, name).get(),
        context_tokens=last.context_tokens,
        context_window=last.context_window,
        tools=last.tools,
        warnings=tuple(overlaps or ()),
        run=run,
    )


def _mode(team: TeamFolder, name: str) -> Mode:
    try:
        return permissions.mode_of(team, name)
    except ClawsError:
        # The settings have a mistake, which is listed among the problems.
        return Mode.ACCEPT_EDITS


def _without_process(team: TeamFolder, name: str, last: Activity, wish: Wish | None, lost: bool) -> Activity:
    """Whatever the agent last wrote of itself, the lock says that it is not running."""
    if agents.is_foreign(team, name):
        status = agents.status_file(team, name).get()
        return Activity(_FOREIGN_STATES.get(status.status, AgentState.WORKING), since=status.last_heartbeat)
    if wish is None:
        return Activity(AgentState.STOPPED, reason=None if agents.status_file(team, name).read() else "not started")
    if lost:
        return Activity(AgentState.STOPPED, reason="its process is gone", since=last.since, needs_user=True)
    if wish.wanted is Wanted.RUNNING:
        reason = last.reason if last.state is AgentState.SPAWNING else "restarting"
        return Activity(AgentState.SPAWNING, reason=reason, since=last.since)
    failed = wish.wanted is Wanted.FAILED
    state = AgentState.FAILED if failed else AgentState.STOPPED
    return Activity(state, reason=wish.reason, since=last.since, needs_user=failed)
