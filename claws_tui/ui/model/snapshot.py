"""The snapshot of all that the workstation shows of a team, and the reader that keeps it up to date."""

import contextlib
import functools
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from claws_tui.config import settings
from claws_tui.config.enums import ReviewGate
from claws_tui.config.names import RUNTIME, USER
from claws_tui.config.parsers import project_mcp_file
from claws_tui.config.providers import Provider
from claws_tui.config.settings import Settings
from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.repo import gitdir
from claws_tui.shell import sandbox
from claws_tui.state import agents, control_messages, events, tasks
from claws_tui.state.agents import AgentState
from claws_tui.state.approvals import Approval
from claws_tui.state.atomic_io import version_of
from claws_tui.state.control_messages import Kind
from claws_tui.state.events import Event
from claws_tui.state.folder import TeamFolder
from claws_tui.state.inbox import Message, NoticeKind
from claws_tui.state.questions import Question
from claws_tui.state.roster import TeamState
from claws_tui.state.submissions import SubmissionState
from claws_tui.state.tasks import TaskState
from claws_tui.team.access import repo_trust
from claws_tui.team.core import credentials, supervision
from claws_tui.team.core.settings import model_for, settings_for, teams_enabled
from claws_tui.team.status.needs_you import Need
from claws_tui.team.status.overview import AgentView, Overview
from claws_tui.team.status.team_view import TeamView
from claws_tui.team.tasks.standing import Standing, Tally, standing_of
from claws_tui.team.tasks.task_view import TaskView
from claws_tui.ui.model.merge_queue import QueueEntry, read_queue

RECENT_MAIL = 100
_SPOKEN = (Kind.PLAN_REQUEST, Kind.PLAN_RESPONSE, Kind.STEER, Kind.FOLLOW_UP, Kind.REPORT, Kind.SHUTDOWN_REJECTED)
_TASK_FOLDERS = ("tasks", "task-details", "task-usage")


@dataclass(frozen=True)
class TeamSnapshot:
    overview: Overview
    # False for a team that another program runs, which can only be watched, messaged and given tasks.
    own: bool
    settings: Settings = field(default_factory=Settings)
    tasks: Mapping[str, TaskView] = field(default_factory=dict)
    # Tasks that nobody can start until their blockers' work is merged.
    awaiting_merge: frozenset[str] = frozenset()
    # The latest messages to anyone, oldest first.
    mail: tuple[Message, ...] = ()
    # The user's unread messages, however many.
    unread: tuple[Message, ...] = ()
    untrusted: tuple[str, ...] = ()
    queue: tuple[QueueEntry, ...] = ()
    # The name of the workspace's folder.
    project: str = ""
    # The branch that is checked out in the workspace.
    branch: str | None = None
    # The goal would land on the repository's default branch, and nobody has started on it.
    offers_branch: bool = False
    # The provider of the lead's model, if its key is missing.
    lacks_key: Provider | None = None
    # It is a first run, the user has chosen no level of sandbox, and this machine seems able to keep the strict one.
    offers_strict: bool = False
    # Nobody has said yet whether the lead may start a team.
    teams_undecided: bool = False
    # The kinds of project that the workspace seems to hold, such as "Python".
    ecosystems: tuple[str, ...] = ()
    # False in the first snapshot, which leaves out tasks and mail so that the screen need not wait for them.
    complete: bool = False

    @functools.cached_property
    def agents(self) -> dict[str, AgentView]:
        return {agent.name: agent for agent in (*self.overview.agents, *self.overview.subagents)}

    @property
    def has_credentials(self) -> bool:
        return self.lacks_key is None

    @property
    def missing_credentials(self) -> str | None:
        return credentials.help_for(self.lacks_key) if self.lacks_key else None

    @property
    def can_init(self) -> bool:
        """Whether the workspace seems to hold a project whose check no setting names."""
        return bool(self.ecosystems) and self.settings.detect and not (self.settings.verify or self.untrusted)

    @property
    def target(self) -> str | None:
        """The branch that the goal's work lands on. Until that is settled, it follows the user's checkout."""
        goal = self.overview.goal
        return goal.target if goal.id and not goal.is_informal else self.branch

    @property
    def held(self) -> list[str]:
        """The teammates whose work the merge queue holds for the user."""
        return [each.name for each in self.overview.merge_queue if each.state is SubmissionState.HELD]

    @property
    def lead(self) -> str:
        return self.overview.agents[0].name if self.overview.agents else ""

    @property
    def anyone_running(self) -> bool:
        return any(agent.running or agent.state is AgentState.SPAWNING for agent in self.agents.values())

    @property
    def is_alone(self) -> bool:
        """Whether the lead is all there is: no teammate, sub-agent, task or merge."""
        overview = self.overview
        has_tasks = overview.pending or overview.in_progress or overview.completed
        return len(self.agents) == 1 and not (has_tasks or self.queue)

    @functools.cached_property
    def said(self) -> list[Message]:
        """The latest messages in which somebody said something, newest first."""
        return [message for message in reversed(self.mail) if spoken_words(message)]

    @functools.cached_property
    def new_messages(self) -> list[Message]:
        """The unread messages to show the user. They stay on the screen until read, however long that takes."""
        waking = [message for message in self.unread if control_messages.wakes_agent(message)]
        finished = [message for message in waking if message.notice_kind is NoticeKind.FINISHED]
        outdated = {message.id for message in finished[:-1]}
        return [message for message in waking if message.id not in outdated and not self._is_redundant(message)]

    @functools.cached_property
    def news(self) -> list[Message]:
        """The new messages that are not listed as questions."""
        asked = {question.message_id for question in self.overview.questions}
        return [message for message in self.new_messages if message.id not in asked]

    def _is_redundant(self, message: Message) -> bool:
        """Returns whether a notice is about a state that is over, or that the screen shows anyway."""
        kind = message.notice_kind
        if kind is NoticeKind.FINISHED:
            is_working = any(agent.state is AgentState.WORKING for agent in self.overview.agents)
            return is_working or bool(self.needs) or self.overview.state is TeamState.STOPPED
        if kind is NoticeKind.BUDGET_WARNING:
            return self.overview.state is TeamState.PAUSED
        return kind in (NoticeKind.BUDGET_SPENT, NoticeKind.MERGE_HELD)

    @property
    def needs(self) -> tuple[Need, ...]:
        return self.overview.needs_you

    @property
    def approvals(self) -> tuple[Approval, ...]:
        return self.overview.approvals

    def need_of(self, name: str) -> Need | None:
        return next((need for need in self.needs if need.agent == name), None)

    def approval_of(self, name: str | None) -> Approval | None:
        return next((approval for approval in self.approvals if approval.agent == name), None)

    def question_of(self, name: str | None) -> Question | None:
        return next((question for question in self.overview.questions if question.agent == name), None)

    def needs_user(self, agent: AgentView) -> bool:
        """Returns whether the agent itself waits on the user. Its work may, while it gets on with more."""
        asks = self.question_of(agent.name) or self.approval_of(agent.name)
        return bool(asks) or agent.needs_user or agent.state is AgentState.FAILED

    def standing_of(self, view: TaskView) -> Standing:
        owner = self.agents.get(view.task.owner or "")
        # A task is read again only when its own files change, and its owner at every change.
        return standing_of(view.task, view.details, owner.failure if owner else view.failure)

    @functools.cached_property
    def tally(self) -> Tally:
        standings = Counter(map(self.standing_of, self.tasks.values()))
        failed = sum(number for standing, number in standings.items() if standing.is_failure)
        return Tally(standings[Standing.CHECKED], standings[Standing.UNCHECKED], failed, len(self.tasks))


def spoken_words(message: Message) -> str:
    """Returns what a message's sender said. It is empty for a notice, and for a signal such as the end of a turn."""
    signal = control_messages.parse(message)
    if signal is None:
        return "" if message.sender == RUNTIME else message.summary or message.text
    if signal.kind is Kind.IDLE:
        return signal.text("result") or (signal.text("summary") if signal.fields.get("completed_task_id") else "")
    return control_messages.in_words(message) if signal.kind in _SPOKEN else ""


class SnapshotReader:
    """Holds the latest snapshot, and reads again only the part that a change affects."""

    def __init__(self, view: TeamView) -> None:
        self.view = view
        self._team = view.folder
        self._follower = events.Follower(self._team) if self._team else None
        # The last branch that was looked at, and whether it is the repository's default.
        self._known_default = ("", False)
        self.snapshot = self._with_overview(TeamSnapshot(view.overview(), own=self._team is not None), reread=False)

    def read_all(self) -> None:
        self.snapshot = replace(
            self._with_mail(self._with_overview(self.snapshot)),
            tasks={each.task.id: each for each in self.view.tasks()},
            ecosystems=_ecosystems_in(self._team.workspace) if self._team else (),
            complete=True,
        )
        self._update_awaiting_merge()
        self._update_branch_offer()

    def read(self, paths: Collection[Path]) -> None:
        """Takes in changes to these paths. With none, it reads only who is alive, and the settings."""
        if self._team is None:
            self.read_all()
            return
        places = [path.relative_to(self._team.path).parts for path in paths if path.is_relative_to(self._team.path)]
        # Files may be written in a new folder before the watcher has got to it.
        if any(len(place) == 1 and place[0] in _TASK_FOLDERS for place in places):
            self.read_all()
            return
        snapshot = self._with_overview(self.snapshot)
        if task_ids := {place[1].removesuffix(".json") for place in places if place[0] in _TASK_FOLDERS}:
            snapshot = replace(snapshot, tasks=_with_tasks(self._team, snapshot.tasks, task_ids))
        if any(place[0] in ("inboxes", "mail.jsonl") for place in places):
            snapshot = self._with_mail(snapshot)
        self.snapshot = snapshot
        self._update_awaiting_merge()
        self._update_branch_offer()

    def _with_mail(self, snapshot: TeamSnapshot) -> TeamSnapshot:
        mail = self.view.mail(limit=RECENT_MAIL)
        unread = tuple(each for each in mail if each.to == USER and not each.read) if snapshot.own else ()
        return replace(snapshot, mail=tuple(mail[-2 * RECENT_MAIL :]), unread=unread)

    def _update_branch_offer(self) -> None:
        snapshot = self.snapshot
        overview = snapshot.overview
        branch = snapshot.branch
        has_begun = overview.exists or snapshot.anyone_running or bool(overview.goal.text)
        is_open = not (has_begun or overview.goal.has_own_branch or overview.demo)
        if is_open and branch and self._team and branch != self._known_default[0]:
            self._known_default = (branch, branch == _default_branch_of(self._team.workspace))
        self.snapshot = replace(snapshot, offers_branch=is_open and self._known_default == (branch, True))

    def _update_awaiting_merge(self) -> None:
        """Finds the tasks that wait for a merge. That depends on who is running too, so it follows every change."""
        views = self.snapshot.tasks.values()
        pending = (view for view in views if view.task.status is TaskState.PENDING)
        unblocked = [view.task for view in pending if view.task.blocked_by and not view.waiting_on]
        waiting: frozenset[str] = frozenset()
        if unblocked and (team := self._team):
            # Not needed for the first frame.
            from claws_tui.team.tasks.dependencies import awaits_merge

            waiting = frozenset(task.id for task in unblocked if awaits_merge(team, task))
        self.snapshot = replace(self.snapshot, awaiting_merge=waiting)

    def matters(self, path: Path) -> bool:
        """Returns whether a change to `path` can change the snapshot. A heartbeat cannot, nor can a transcript."""
        if self._team is None:
            return True
        if path.name == "status.json":
            agent = self.snapshot.agents.get(path.parent.name)
            return agent is None or agent.pid is None
        quiet = path.name in ("clock.json", "seen.json", "transcript.jsonl")
        return not quiet and path.suffix not in (".tmp", ".lock", ".log")

    def new_events(self) -> list[Event]:
        return self._follower.new() if self._follower else []

    def unwatched_state(self) -> object:
        """Returns a value that differs after a change outside the state folder: a death, an edit or a commit."""
        if (team := self._team) is None:
            return version_of(settings.user_file()), self.view.overview()
        running = [agent.name for agent in self.snapshot.agents.values() if agent.running]
        dead = [name for name in running if not agents.is_running(team, name)]
        git = gitdir.git_dir(team.workspace)
        edited = (settings.user_file(), settings.project_file(team.workspace), project_mcp_file(team.workspace))
        versions = [version_of(path) for path in (*edited, git / "logs" / "HEAD")]
        failed = (team.branch(agent.name) for agent in self.snapshot.overview.agents if agent.failure)
        tips = [gitdir.read_ref(team.workspace, f"refs/heads/{branch}") for branch in failed]
        return dead, supervision.is_supervised(team), versions, tips

    def _with_overview(self, snapshot: TeamSnapshot, reread: bool = True) -> TeamSnapshot:
        """Returns `snapshot` with the present overview, settings, queue and branch."""
        if reread:
            snapshot = replace(snapshot, overview=self.view.overview())
        team = self._team
        # The overview reports a mistake in the settings. Until it is mended, the last good ones hold.
        with contextlib.suppress(ClawsError):
            chosen = settings_for(team) if team else settings.combine(settings.read_layer(settings.user_file()))
            snapshot = replace(snapshot, settings=chosen)
            if team:
                lead = snapshot.agents[snapshot.lead]
                missing = credentials.provider_without_key(chosen, model_for(team, lead.name))
                snapshot = replace(
                    snapshot,
                    lacks_key=None if lead.running or snapshot.overview.demo else missing,
                    offers_strict=_offers_strict(snapshot.overview, chosen),
                    teams_undecided=chosen.team_enabled is None and not teams_enabled(team),
                    untrusted=tuple(repo_trust.untrusted(team)),
                )
        if team is None:
            return snapshot
        return replace(
            snapshot,
            queue=read_queue(team, snapshot.overview, snapshot.settings.review is ReviewGate.AGENT),
            project=team.workspace.name,
            branch=gitdir.head_name(team.workspace),
        )


def _offers_strict(overview: Overview, chosen: Settings) -> bool:
    if overview.exists or overview.demo or chosen.is_strict or not sandbox.can_hide(overview.sandbox):
        return False
    return "sandbox" not in settings.read_layer(settings.user_file())


def _default_branch_of(workspace: Path) -> str | None:
    # It runs git, which the first frame does without.
    from claws_tui.repo import default_branch

    with log_and_continue("find the default branch", ClawsError, OSError):
        return default_branch.name(workspace)
    return None


def _ecosystems_in(workspace: Path) -> tuple[str, ...]:
    # Imported here to keep it out of the first frame.
    from claws_tui.project.detect import candidates

    found = candidates(workspace) if gitdir.is_checkout(workspace) else []
    return tuple(dict.fromkeys(ecosystem.name for ecosystem, _ in found))


def _with_tasks(team: TeamFolder, before: Mapping[str, TaskView], changed: set[str]) -> dict[str, TaskView]:
    """Returns `before` with the changed tasks, and those that they block, read again."""
    # Not needed for the first frame.
    from claws_tui.team.tasks.task_queue import view_of

    after = dict(before)
    dependents = {each for task_id in changed if task_id in before for each in before[task_id].task.blocks}
    for task_id in sorted(filter(tasks.is_id, changed | dependents), key=int):
        if task := tasks.task_file(team, task_id).read():
            after[task_id] = view_of(team, task)
        else:
            after.pop(task_id, None)
    return after
