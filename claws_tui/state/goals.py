"""Goals: the team's current one, and the workspace's history of them, which outlives any team."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from claws_tui.state import atomic_io
from claws_tui.state.folder import WORKTREES, TeamFolder, make_private_folder
from claws_tui.state.json_file import JsonFile
from claws_tui.state.roster import TeamState
from claws_tui.state.tasks import TaskState, is_id
from claws_tui.state.usage import Usage

GOAL_WORKTREE = ".goal"


@dataclass(frozen=True)
class GoalTask:
    """A task as the goal's record keeps it."""

    id: str
    subject: str
    status: TaskState
    owner: str | None = None
    summary: str | None = None
    commit: str | None = None
    checked: bool | None = None
    merged: bool | None = None
    # How far its work can be trusted, such as "check failed". None in an older record.
    standing: str | None = None


@dataclass(frozen=True)
class Landing:
    """One move of the target that brought in work for the goal."""

    before: str
    after: str


@dataclass(frozen=True)
class Goal:
    # Empty until it is stored.
    id: str = ""
    text: str = ""
    # The key of its team; None for the default team.
    team: str | None = None
    # The target's commit when it began.
    base: str | None = None
    # The branch that its work lands on. None if it began on a detached HEAD, or outside a repository.
    target: str | None = None
    # The target was named with --branch, so each task lands on it as one commit.
    has_own_branch: bool = False
    # The lead and shared-tree teammates work in a worktree of the target, and not in the user's checkout.
    has_worktree: bool = False
    # The branch that was checked out when it began, which a pull request is opened against.
    started_from: str | None = None
    # It began with a message to the lead, so its text and target are settled only when it gets a team.
    is_informal: bool = False
    # All of its changes are in `landings`. Not so for a lead that edits the user's checkout.
    tracks_landings: bool = False
    landings: tuple[Landing, ...] = ()
    started_at: float = 0
    # The tasks that the team had completed for earlier goals, and what it had spent on those.
    earlier_tasks: tuple[str, ...] = ()
    spent_before: Usage = field(default_factory=Usage)
    # Whether the last commit of a lead that worked alone passed the check. None if it made none.
    lead_checked: bool | None = None
    pull_request: str | None = None

    # The rest is filled in when it ends.
    status: TeamState = TeamState.RUNNING
    reason: str | None = None
    ended_at: float | None = None
    # The id of the user's last message to the lead by then. A later one begins another goal.
    last_request: str | None = None
    head: str | None = None
    # A commit with `base` plus the goal's whole change, and nothing else.
    result: str | None = None
    cost_usd: float | None = 0
    # By agent, each with its sub-agents.
    spending: dict[str, Usage] = field(default_factory=dict)
    tasks: tuple[GoalTask, ...] = ()
    # The command that its checked tasks passed.
    check: str | None = None
    report: str = ""
    # The branches that hold the work which was never merged.
    saved_branches: tuple[str, ...] = ()
    # The folders in the team's archive/ that have its logs.
    archives: tuple[str, ...] = ()


def current_file(team: TeamFolder) -> JsonFile[Goal]:
    return JsonFile(team, team.path / "goal.json", Goal)


def history_folder(team: TeamFolder) -> Path:
    """Returns the folder of past goals. A team whose state is outside the workspace keeps its own."""
    top = team.workspace / ".thclaws"
    return top / "state" / "history" if team.path.is_relative_to(top) else team.path / "history"


def history_file(team: TeamFolder, goal_id: str) -> JsonFile[Goal]:
    return JsonFile(team, history_folder(team) / f"{goal_id}.json", Goal, {"id": goal_id})


def _ids(team: TeamFolder) -> list[str]:
    stems = (name.removesuffix(".json") for name in atomic_io.names_in(history_folder(team)))
    return sorted(filter(is_id, stems), key=int)


def add(team: TeamFolder, goal: Goal) -> Goal:
    """Gives the goal an id, and stores it as the team's current one."""
    if not history_folder(team).is_relative_to(team.path):
        make_private_folder(team.workspace, history_folder(team))
    with atomic_io.locked(history_folder(team) / "ids.lock"):
        goal = replace(goal, id=str(max(map(int, _ids(team)), default=0) + 1), team=team.key)
        history_file(team, goal.id).write(goal)
    return current_file(team).write(goal)


def history(team: TeamFolder) -> list[Goal]:
    """Returns the team's goals as they were last copied to the history, oldest first."""
    found = (history_file(team, goal_id).get() for goal_id in _ids(team))
    return [goal for goal in found if goal.team == team.key]


def move_saved_branch(team: TeamFolder, old: str, new: str | None) -> None:
    """Notes that the unmerged work which a goal left on `old` is now on `new`, or with None that it has landed."""
    for file in (current_file(team), *(history_file(team, goal_id) for goal_id in _ids(team))):
        names = file.get().saved_branches
        if old in names:
            file.update(saved_branches=tuple(filter(None, (new if name == old else name for name in names))))


def worktree(team: TeamFolder) -> Path:
    """Returns the place for the worktree of a goal's branch. No teammate's name starts with a dot."""
    return team.workspace / WORKTREES / (f"{GOAL_WORKTREE}.{team.key}" if team.key else GOAL_WORKTREE)


def review_worktree(team: TeamFolder, name: str) -> Path:
    """Returns the place for the checkout in which a reviewer reads and runs the work of `name`."""
    return team.workspace / WORKTREES / f".review.{team.worktree(name).name}"


def shared_tree(team: TeamFolder) -> Path:
    """Returns the checkout in which the lead and shared-tree teammates work."""
    return worktree(team) if current_file(team).get().has_worktree else team.workspace
