"""Fills in a goal's record from the team's files: its tasks, cost, report and whole change."""

import time
from dataclasses import replace

from claws_tui.config.names import LEAD, USER
from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir, locks, trees, unfit_files
from claws_tui.state import agents, tasks, transcript, usage
from claws_tui.state import goals as goal_files
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal, GoalTask
from claws_tui.state.levels import level_of_agent
from claws_tui.state.roster import TeamState, info_file, roster_file
from claws_tui.state.tasks import TaskState
from claws_tui.team.access import file_classification
from claws_tui.team.checks import requirement
from claws_tui.team.core import goals, supervision
from claws_tui.team.subagents.reports import SILENT_REPLIES
from claws_tui.team.tasks import task_queue


def as_now(team: TeamFolder) -> Goal:
    """Returns the current goal as it would be recorded now, but without `result`."""
    goal = goals.current(team)
    info = info_file(team).get()
    is_active = any(supervision.is_wanted(team, name) for name in supervision.all_agent_names(team))
    if info.state.ended and goal.ended_at is None:
        goal = replace(goal, status=info.state, reason=info.reason)
    elif is_active and not goal.status.ended:
        status = TeamState.PAUSED if info.paused else TeamState.RUNNING
        goal = replace(goal, status=status, reason=info.paused, ended_at=None, result=None)
    elif goal.ended_at is None:
        goal = replace(goal, status=TeamState.STOPPED)
    spent = usage.totals_file(team).get()
    is_priced = spent.unpriced == goal.spent_before.unpriced
    known = {each.id: each for each in goal.tasks} if goal.archives else {}
    known |= {each.id: each for each in _tasks(team, goal)}
    return replace(
        goal,
        text=goal.text or next((each.text for each in goals.recent_requests(team)), ""),
        head=goal.head if goal.ended_at and goal.head else goals.tip(team),
        cost_usd=round(spent.priced_usd - goal.spent_before.priced_usd, 8) if is_priced else None,
        spending=usage.by_agent(team, goal.id) or goal.spending,
        tasks=tuple(known.values()),
        report=goal.report if goal.ended_at and goal.report else final_answer(team, goal.started_at),
    )


def _tasks(team: TeamFolder, goal: Goal) -> list[GoalTask]:
    """Returns the team's tasks, less those that an earlier goal of the same team completed."""
    found = []
    for task in tasks.all_tasks(team):
        if task.id not in goal.earlier_tasks:
            view = task_queue.view_of(team, task)
            details = view.details
            # A pull request is drawn from these, so classified text stays out.
            is_public = not details.level.rank
            subject = task.subject if is_public else f"Task #{task.id}"
            summary = details.summary if is_public and not level_of_agent(team, task.owner or USER).rank else None
            work = (details.commit, details.checked, details.merged, view.standing.value)
            found.append(GoalTask(task.id, subject, task.status, task.owner, summary, *work))
    return found


def final_answer(team: TeamFolder, since: float) -> str:
    """Returns the last thing that the lead said, if that was after `since`."""
    # Imported here to keep msgspec out of the start of `claws run`.
    from claws_tui.state.transcript_entries import AssistantEntry, own_entries_backwards

    for entry in own_entries_backwards(team, LEAD):
        if entry.at < since:
            break
        text = transcript.text_of(entry.content) if isinstance(entry, AssistantEntry) else ""
        if text and text not in SILENT_REPLIES:
            return text
    return ""


def with_result(team: TeamFolder, goal: Goal) -> Goal:
    """Returns the current goal with the commit that holds its whole change."""
    if goal.result or goal.base is None or not gitdir.is_checkout(team.workspace):
        return goal
    if goal.has_worktree:
        return replace(goal, result=goal.head)
    return replace(goal, result=_replayed(team, goal) if goal.tracks_landings else _files_on_disk(team))


def _replayed(team: TeamFolder, goal: Goal) -> str | None:
    """Returns the base with each landing applied, which leaves out what the user committed between them."""
    workspace = team.workspace
    result = str(goal.base)
    for landing in goal.landings:
        if landing.before == result:
            result = landing.after
        elif git.resolve(workspace, landing.after):
            so_far = trees.temp_commit(workspace, f"{result}^{{tree}}", [landing.before], "The goal's change so far")
            merged = trees.merge(workspace, so_far, landing.after)
            tree = merged.tree
            if merged.conflicts:
                # The work builds on the user's own change to these files, and cannot be shown without it.
                tree = trees.with_paths_from(workspace, tree, landing.after, merged.conflicts)
            result = trees.temp_commit(workspace, tree, [result], "The goal's change")
    return result


def _files_on_disk(team: TeamFolder) -> str | None:
    folder = team.workspace
    head = git.tip(folder)
    changed = unfit_files.fit_paths(folder, git.changed_paths(folder))
    public = [path for path in changed if not file_classification.level_of(team, folder / path).rank]
    paths = [path for path in public if not trees.is_folder(folder / path)]
    if head is None or not paths:
        return head
    return trees.temp_commit(folder, trees.with_paths(folder, head, paths), [head], "The goal's change")


def close(team: TeamFolder, status: TeamState | None = None, reason: str | None = None) -> Goal | None:
    """Writes the current goal to the history, as ended with `status` or as its tasks show. None if there is no goal."""
    if not (goal_files.current_file(team).path.exists() or has_work(team)):
        return None
    goals.ensure(team)
    with goal_files.current_file(team).lock():
        goal = as_now(team)
        if status:
            goal = replace(
                goal, status=status, reason=reason, report=final_answer(team, goal.started_at) or goal.report
            )
        elif goal.ended_at is None and not goal.status.ended:
            is_done = all(each.status is TaskState.COMPLETED and each.merged is not False for each in goal.tasks)
            is_answered = bool(goal.report) and not agents.activity_file(team, LEAD).get().halted
            is_completed = is_done and (is_answered or bool(goal.tasks))
            goal = replace(goal, status=TeamState.COMPLETED if is_completed else TeamState.STOPPED)
        if goal.ended_at is None:
            goal = replace(goal, ended_at=time.time(), last_request=goals.latest_request_id(team))
        # A repository that git cannot read must not keep a team from ending.
        with log_and_continue("record the goal's change", ClawsError, OSError):
            goal = replace(goal, check=requirement.known_check(team).command)
            goal = with_result(team, goal)
            _keep_commits(team, goal)
        goal_files.history_file(team, goal.id).write(goal)
        return goal_files.current_file(team).write(goal)


def has_work(team: TeamFolder) -> bool:
    """Returns whether a team with no goal on record, such as a version 1 team, has done anything."""
    return roster_file(team).path.exists() or goals.latest_request(team) is not None


def _keep_commits(team: TeamFolder, goal: Goal) -> None:
    """Keeps git from collecting the commits that the record names."""
    workspace = team.workspace
    if goal.base and goal.result and goal.result != goal.base:
        holder = trees.temp_commit(workspace, f"{goal.result}^{{tree}}", [goal.result, goal.base], f"Goal {goal.id}")
        with locks.repository(workspace):
            git.run(workspace, "update-ref", f"refs/claws/goals/{goal.id}-{int(goal.started_at)}", holder)
