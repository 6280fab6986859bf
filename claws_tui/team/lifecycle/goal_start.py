"""Begins a goal that the user has stated, on the branch that is checked out or on one of its own."""

from dataclasses import replace

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError
from claws_tui.state import agents, events, tasks
from claws_tui.state import goals as goal_files
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal
from claws_tui.state.roster import TeamState, info_file, roster_file
from claws_tui.team.checkouts import goal_branch, set_aside
from claws_tui.team.core import goals
from claws_tui.team.lifecycle import goal_record
from claws_tui.text import one_line


def start(team: TeamFolder, text: str, branch: str | None = None) -> Goal:
    """Makes `text` the team's goal. A team that has not ended keeps its teammates, its tasks and its goal's branch."""
    last = goals.current(team)
    teammates = roster_file(team).get().names
    if branch and teammates and branch != (last.target if last.has_own_branch else None):
        raise ClawsError(
            f"This team has not ended, and its work is for {last.target}. Use `claws new --branch` to start afresh."
        )
    is_at_work = bool(teammates) and agents.is_alive(team, LEAD)
    if is_at_work or (last.id and last.text in ("", text)) or (teammates and not last.text):
        _join(team, text)
    else:
        goal_record.close(team)
        done = _finished_tasks(team)
        goal = Goal(text=text, earlier_tasks=done, tracks_landings=bool(teammates), is_informal=not (text or branch))
        goals.begin(team, _on_same_branch(team, goal, last) if last.has_own_branch else goals.at_checkout(team, goal))
    if branch:
        move_to_branch(team, branch)
    goal_branch.attach(team)
    goal = goals.current(team)
    events.record(team, USER, EventKind.GOAL_STARTED, f"started goal {goal.id}: {one_line(text, 200)}".rstrip(": "))
    return goal


def _finished_tasks(team: TeamFolder) -> tuple[str, ...]:
    """Returns the ids of the completed tasks that wait for no merge. The next goal takes the others over."""
    completed = [task.id for task in tasks.all_tasks(team) if task.status is tasks.TaskState.COMPLETED]
    return tuple(task_id for task_id in completed if tasks.details_file(team, task_id).get().merged is not False)


def _join(team: TeamFolder, text: str) -> None:
    """Goes on with the current goal, which now asks for `text` too."""
    before = goals.ensure(team).text
    text = before if text in before else "\n\n".join(filter(None, [before, text]))
    running = {"status": TeamState.RUNNING, "reason": None, "ended_at": None, "result": None}
    goal_files.current_file(team).update(text=text, is_informal=False, **running)
    info_file(team).update(task=text or None)


def _on_same_branch(team: TeamFolder, goal: Goal, last: Goal) -> Goal:
    branch = {"target": last.target, "started_from": last.started_from, "base": goals.tip(team)}
    return replace(goal, has_own_branch=True, has_worktree=last.has_worktree, **branch)  # type: ignore[arg-type]


def move_unstarted_goal(team: TeamFolder, branch: str) -> Goal:
    """Does `move_to_branch`, but refuses if anybody has started on the goal."""
    if goal_record.has_work(team) or agents.is_alive(team, LEAD):
        raise ClawsError("Work on this goal has begun, so it keeps its target. A new goal can have its own branch.")
    goal_branch.check_name(team, branch)
    return move_to_branch(team, branch)


def move_to_branch(team: TeamFolder, branch: str) -> Goal:
    """Makes `branch` the target of a goal for which nobody has worked yet, and moves the lead to a worktree of it."""
    goal = goals.ensure(team)
    if goal.has_own_branch and goal.target == branch:
        return goal
    goal_branch.check_name(team, branch)
    if goal.has_worktree:
        set_aside.goal_worktree(team)
    goal = goal_files.current_file(team).write(replace(goal_branch.with_branch(team, goal, branch), is_informal=False))
    goal_branch.attach(team)
    folder = goal_files.shared_tree(team).relative_to(team.workspace)
    agents.profile_file(team, LEAD).update(cwd=str(folder) if goal.has_worktree else None)
    return goal
