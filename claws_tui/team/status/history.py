"""Past goals and the current one: their records, reports, logs and whole changes."""

import time
from dataclasses import replace
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir
from claws_tui.state import archive, serialization
from claws_tui.state import goals as goal_files
from claws_tui.state.atomic_io import Json
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal, GoalTask
from claws_tui.state.roster import agent_names
from claws_tui.team.core import goals
from claws_tui.team.lifecycle import goal_record
from claws_tui.team.status import spending
from claws_tui.team.tasks.standing import Standing
from claws_tui.text import listing, money, one_line


def list_goals(team: TeamFolder) -> list[Goal]:
    """Returns the team's goals, oldest first. The current one is as it stands now."""
    if not goal_files.current_file(team).path.exists() and goal_record.has_work(team):
        goals.ensure(team)
    current_id = goal_files.current_file(team).get().id
    past = [_without_deleted_branches(team, goal) for goal in goal_files.history(team) if goal.id != current_id]
    return [*past, goal_record.as_now(team)] if current_id else past


def _without_deleted_branches(team: TeamFolder, goal: Goal) -> Goal:
    workspace = team.workspace
    existing = (name for name in goal.saved_branches if gitdir.is_checkout(workspace) and git.tip(workspace, name))
    return replace(goal, saved_branches=tuple(existing))


def find(team: TeamFolder, goal_id: str | None) -> Goal:
    """Returns the goal with that id, or the latest."""
    known = list_goals(team)
    if not known:
        raise ClawsError("There has been no goal here yet. Start one with `claws`, `claws new` or `claws run`.")
    found = [goal for goal in known if goal_id is None or goal.id == goal_id.removeprefix("#")]
    if not found:
        raise ClawsError(f"There is no goal '{one_line(goal_id or '', 40)}'. `claws history` lists them.")
    return found[-1]


def _is_current(team: TeamFolder, goal: Goal) -> bool:
    return goal.id == goal_files.current_file(team).get().id


def commits_to_compare(team: TeamFolder, goal: Goal) -> tuple[str, str] | None:
    """Returns two commits whose difference is the goal's whole change, or None if it began with no commit."""
    if _is_current(team, goal):
        goal = goal_record.with_result(team, goal)
    if not (goal.base and goal.result):
        return None
    if not (git.resolve(team.workspace, goal.base) and git.resolve(team.workspace, goal.result)):
        raise ClawsError(f"The commits of goal {goal.id} are no longer in this repository.")
    return goal.base, goal.result


def patch(team: TeamFolder, goal: Goal) -> str:
    """Returns the goal's whole change, as `git apply` reads it."""
    commits = commits_to_compare(team, goal)
    text = git.run(team.workspace, "diff-tree", "-r", "--binary", "--find-renames", *commits, "--") if commits else ""
    return f"{text}\n" if text else ""


def logs(team: TeamFolder, goal: Goal) -> dict[str, Path]:
    """Returns the log of each agent that worked on the goal, as far as those still exist."""
    found: dict[str, Path] = {}
    for name in goal.archives:
        found |= archive.logs(team, name)
    if _is_current(team, goal) or not goal.archives:
        found |= {name: team.log(name) for name in agent_names(team) if team.log(name).exists()}
    return found


def to_json(goal: Goal) -> Json:
    shown = ("status", "reason", "cost_usd", "base", "head", "target", "report", "check", "pull_request")
    return {
        "id": goal.id,
        "goal": goal.text,
        **{name: getattr(goal, name) for name in shown},
        "started_at": int(goal.started_at),
        "ended_at": goal.ended_at and int(goal.ended_at),
        "tasks": serialization.encode(goal.tasks),
        "saved_branches": list(goal.saved_branches),
        "spending": spending.to_json(goal),
    }


def row(goal: Goal) -> list[str]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(goal.started_at))
    text = one_line(goal.text, 80) or "(no text)"
    return [goal.id, started, goal.status.value, money(goal.cost_usd), one_line(goal.target or ""), text]


def report(goal: Goal) -> str:
    """Returns all that the record says of the goal, in words."""
    outcome = f"{goal.status} ({goal.reason})" if goal.reason else str(goal.status)
    facts = [f"Goal {goal.id}: {outcome}. Cost: {money(goal.cost_usd)}."]
    if goal.base and goal.head:
        facts.append(f"On {goal.target or 'no branch'}, from {goal.base[:8]} to {goal.head[:8]}.")
    if goal.pull_request:
        facts.append(f"Pull request: {goal.pull_request}")
    if goal.saved_branches:
        facts.append(f"Work that was not merged is on: {listing(goal.saved_branches, 70)}.")
    tasks = "\n".join(["Tasks", *(f"  {_task_line(task)}" for task in goal.tasks)]) if goal.tasks else ""
    answer = f"The lead's report\n{goal.report}" if goal.report else ""
    return "\n\n".join(filter(None, ["\n".join(facts), goal.text, tasks, spending.in_words(goal), answer]))


def _task_line(task: GoalTask) -> str:
    facts = [task.status.value, task.owner]
    standing = Standing(task.standing or (Standing.CHECKED if task.checked else Standing.UNCHECKED))
    if task.commit or standing.is_failure:
        facts.append(standing.in_words)
    if task.commit:
        facts.append("merged" if task.merged else "not merged")
    return f"#{task.id} [{', '.join(filter(None, facts))}] {one_line(task.subject, 200)}"
