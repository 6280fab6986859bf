"""The team's current goal: beginning one, and the branch that its work lands on."""

import time
from dataclasses import replace

from claws_tui.config.names import LEAD, USER
from claws_tui.repo import git, gitdir
from claws_tui.state import control_messages, goals, inbox, usage
from claws_tui.state.branch_marks import marks_file
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal, Landing
from claws_tui.state.roster import info_file, roster_file


def current(team: TeamFolder) -> Goal:
    """Returns the team's goal. One that has no record yet, such as a version 1 team's, is made up from its files."""
    stored = goals.current_file(team).read()
    if stored is not None:
        return stored
    roster = roster_file(team).get()
    goal = at_checkout(team, Goal(text=info_file(team).get().task or "", is_informal=not roster.members))
    target = next(filter(None, (marks_file(team, name).get().target for name in roster.names)), goal.target)
    return replace(goal, target=target, started_from=target, started_at=roster.created_at)


def at_checkout(team: TeamFolder, goal: Goal) -> Goal:
    """Returns `goal` with the workspace's branch as its target, and that branch's commit as its base."""
    workspace = team.workspace
    if not gitdir.is_checkout(workspace):
        return goal
    branch = git.current_branch(workspace)
    return replace(goal, target=branch, started_from=branch, base=git.tip(workspace))


def begin(team: TeamFolder, goal: Goal) -> Goal:
    """Stores `goal` as the current one. The caller has closed the last."""
    team.prepare()
    info_file(team).update(task=None if goal.is_informal else goal.text or None)
    return goals.add(team, replace(goal, started_at=time.time(), spent_before=usage.totals_file(team).get()))


def ensure(team: TeamFolder) -> Goal:
    """Returns the current goal, after storing it if it has no record yet."""
    team.prepare()
    with goals.current_file(team).lock():
        goal = current(team)
        if goal.id:
            return goal
        if goal.started_at and goal.target and git.tip(team.workspace, goal.target):
            then = ("--first-parent", f"--before={int(goal.started_at)}", f"refs/heads/{goal.target}")
            goal = replace(goal, base=git.run(team.workspace, "rev-list", "-1", *then, "--") or goal.base)
        return goals.add(team, replace(goal, started_at=goal.started_at or time.time()))


def note_request(team: TeamFolder, text: str) -> None:
    """Takes the user's message to the lead as the goal's text, if the goal has none."""
    if not goals.current_file(team).get().text:
        ensure(team)
        goal = goals.current_file(team).update(text=current(team).text or text)
        if not goal.is_informal:
            info_file(team).update(task=goal.text)


def recent_requests(team: TeamFolder) -> list[inbox.Message]:
    """Returns the user's recent messages to the lead, oldest first."""
    recent = inbox.history(team, LEAD, limit=200)
    return [each for each in recent if each.sender == USER and not control_messages.kind_of(each)]


def latest_request(team: TeamFolder, since: float = 0) -> str | None:
    """Returns the text of the user's latest message to the lead."""
    requests = recent_requests(team)
    return requests[-1].text if requests and requests[-1].timestamp >= int(since) else None


def latest_request_id(team: TeamFolder) -> str | None:
    return next((each.id for each in reversed(recent_requests(team))), None)


def fix_target(team: TeamFolder) -> Goal:
    """Settles the target of a goal that is getting teammates. Whatever the user checks out after this, it stays."""
    ensure(team)
    with goals.current_file(team).lock():
        before = current(team)
        goal = before
        if goal.base is None or (goal.is_informal and git.current_branch(team.workspace) != goal.target):
            goal = at_checkout(team, goal)
        if not (goal.tracks_landings or roster_file(team).get().members):
            goal = _tracking_landings(team, goal)
        goal = replace(goal, is_informal=False)
        return goal if goal == before else goals.current_file(team).write(goal)


def _tracking_landings(team: TeamFolder, goal: Goal) -> Goal:
    """Returns the goal with its landings as its whole change: so far, the lead's commits that the target still has."""
    workspace = team.workspace
    head = git.tip(workspace, goal.target) if goal.landings else None
    kept = tuple(each for each in goal.landings if head and git.contains(workspace, head, each.after))
    # The base has moved if the lead went on to a branch of its own.
    is_base_late = kept and goal.base and git.contains(workspace, goal.base, kept[0].after)
    return replace(goal, tracks_landings=True, landings=kept, base=kept[0].before if is_base_late else goal.base)


def tip(team: TeamFolder) -> str | None:
    """Returns the commit that work starts from and is compared with: the target's, or failing that the base."""
    goal = current(team)
    if not gitdir.is_checkout(team.workspace):
        return None
    if goal.base is None or (goal.target is None and git.current_branch(team.workspace) is None):
        return git.tip(team.workspace)
    return (git.tip(team.workspace, goal.target) if goal.target else None) or goal.base


def add_landing(team: TeamFolder, before: str, after: str) -> None:
    file = goals.current_file(team)
    if file.path.exists():
        with file.lock():
            landings = tuple(dict.fromkeys([*file.get().landings, Landing(before, after)]))
            file.update(landings=landings, head=after, result=None)


def remove_landing(team: TeamFolder, after: str) -> None:
    file = goals.current_file(team)
    if file.path.exists():
        with file.lock():
            file.update(landings=tuple(each for each in file.get().landings if each.after != after))
            file.update(head=tip(team), result=None)
