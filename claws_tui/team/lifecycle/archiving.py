"""Puts away a team that has ended, and its goal, so that the next starts clean."""

from dataclasses import replace

from claws_tui.config.names import LEAD, USER
from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.state import agents, archive, atomic_io, locations
from claws_tui.state import goals as goal_files
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal
from claws_tui.state.roster import TeamInfo, TeamState, info_file, roster_file
from claws_tui.team.checkouts import branches, leftovers, set_aside
from claws_tui.team.core import goals
from claws_tui.team.core.settings import is_unattended
from claws_tui.team.lifecycle import goal_record
from claws_tui.text import listing


def start_afresh_if_ended(team: TeamFolder, actor: str = USER) -> Goal | None:
    """Archives a team that has ended, and its goal too, unless the lead is making another team for the same goal.

    Returns the goal of the team that it archived.
    """
    if not (info_file(team).get().state.ended or goal_files.current_file(team).get().status.ended):
        return None
    archived = None
    with atomic_io.locked(locations.create_lock(team)):
        goal = goal_files.current_file(team).get()
        # Otherwise a lead could renew its own budget, by disbanding its team and making another.
        has_new_request = goal.ended_at is not None and goals.latest_request_id(team) != goal.last_request
        ends_goal = actor != LEAD or (has_new_request and not is_unattended(team))
        request = goals.latest_request(team) if actor == LEAD else None
        if info_file(team).get().state.ended or (goal.status.ended and ends_goal):
            archived = archive_team(team, keep_lead=actor == LEAD or agents.is_alive(team, LEAD), ends_goal=ends_goal)
        if not ends_goal and goal.id:
            goal_files.current_file(team).update(status=TeamState.RUNNING, reason=None, ended_at=None, result=None)
        elif request:
            goals.note_request(team, request)
    return archived


def start_afresh_if_off_branch(team: TeamFolder, text: str | None, branch: str | None) -> Goal | None:
    """Archives and returns a goal that a lone lead left on its own branch, unless its text or branch is given again."""
    last = goal_files.current_file(team).get()
    has_team = roster_file(team).get().members or agents.is_alive(team, LEAD)
    if has_team or not last.has_own_branch or last.text in ("", text) or last.target == branch:
        return None
    with atomic_io.locked(locations.create_lock(team)):
        return archive_team(team, keep_lead=False, ends_goal=True)


def archive_team(team: TeamFolder, *, keep_lead: bool, ends_goal: bool) -> Goal | None:
    """Moves the team's files to `archive/`, and returns its goal. A running lead keeps its conversation and options."""
    teammates = roster_file(team).get().names
    names = teammates if keep_lead else [*teammates, LEAD]
    if running := [name for name in names if agents.is_alive(team, name)]:
        raise ClawsError(f"{listing(running)} must stop first. Use `claws stop --force`.")
    goal = goal_record.close(team)
    name = archive.new_name()
    set_aside.review_worktrees(team, teammates)
    if goal:
        saved = set_aside.goal_worktree(team) if ends_goal and goal.has_worktree else None
        kept_on = [*goal.saved_branches, *_unmerged_branches(team), *filter(None, [saved])]
        goal = replace(goal, archives=(*goal.archives, name), saved_branches=tuple(dict.fromkeys(kept_on)))
        goal_files.history_file(team, goal.id).write(goal)
        goal_files.current_file(team).write(goal)
    archive.move_team(team, name, names, keep_session=keep_lead)
    if ends_goal:
        archive.move_goal(team, name)
    if ends_goal and agents.profile_file(team, LEAD).get().cwd:
        agents.profile_file(team, LEAD).update(cwd=None)
    with info_file(team).lock():
        old = info_file(team).get()
        kept = TeamInfo(options=old.options, accept_all=old.accept_all, demo=old.demo) if keep_lead else TeamInfo()
        info_file(team).write(replace(kept, consent=old.consent))
    return goal


def _unmerged_branches(team: TeamFolder) -> list[str]:
    # A repository that git cannot read must not keep a team from ending.
    with log_and_continue("list the goal's unmerged branches", ClawsError, OSError):
        return leftovers.unmerged_branches(team, branches.owners(team, LEAD))
    return []
