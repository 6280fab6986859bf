"""`claws new`: ends the last goal safely, and starts the next with nothing carried over."""

from dataclasses import dataclass, replace

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError, explain
from claws_tui.state import agents, atomic_io, locations
from claws_tui.state import goals as goal_files
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal
from claws_tui.state.roster import TeamState, info_file
from claws_tui.team.checkouts import branches, goal_branch, set_aside
from claws_tui.team.core import mail, supervision
from claws_tui.team.core.settings import Options, check_options, is_unattended, store_options
from claws_tui.team.lifecycle import archiving, creation, disbanding, goal_record, goal_start
from claws_tui.text import listing

# The flags that outlast a goal. A permission mode or --accept-all does not.
_KEPT_OPTIONS = ("model", "budgetUsd")


@dataclass(frozen=True)
class NewGoal:
    goal: Goal
    ended: Goal | None
    # The branches that now hold earlier goals' unmerged work.
    saved: tuple[str, ...]
    # Why some earlier work stays where it was.
    problems: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Goal {self.ended.id} is in the history, as {self.ended.status}."] if self.ended else []
        if self.saved:
            lines.append(f"Work that was not merged is saved on: {listing(self.saved, 70)}.")
        where = f", on {self.goal.target}" if self.goal.target else ""
        how = "The lead is working on it." if self.goal.text else "Tell the lead what you want."
        return "\n".join([*lines, *self.problems, f"Started goal {self.goal.id}{where}. {how}"])


def new_goal(team: TeamFolder, text: str | None, options: Options, branch: str | None = None) -> NewGoal:
    """Starts a goal, and with `text` starts the lead on it. Input that is not valid is refused before anything ends."""
    if is_unattended(team):
        raise ClawsError("`claws run` is driving this team. Interrupt it, or use --team NAME for a second one.")
    info = info_file(team).get()
    kept = {} if info.state.ended else {key: info.options[key] for key in _KEPT_OPTIONS if key in info.options}
    options = kept | dict(options)
    check_options(team, dict.fromkeys(info.options) | options)
    if text is not None:
        mail.check_text(text, "goal")
    if branch is not None:
        goal_branch.check_name(team, branch)
    if unmanaged := [name for name in supervision.all_agent_names(team) if agents.is_unmanaged(team, name)]:
        raise ClawsError(f"Another program is running {listing(unmanaged)}. Stop them there first.")
    team.prepare()
    with atomic_io.locked(locations.create_lock(team)):
        # Before anybody is stopped, which would hide whether the lead had finished.
        closed = goal_record.close(team)
        disbanding.end_team(
            team, USER, closed.status if closed else TeamState.STOPPED, closed.reason if closed else None
        )
        saved, problems = _set_work_aside(team)
        ended = archiving.archive_team(team, keep_lead=False, ends_goal=True)
        if ended:
            recorded = {name for each in goal_files.history(team) for name in each.saved_branches}
            own = (*(name for name in saved if name not in recorded), *ended.saved_branches)
            ended = goal_files.history_file(team, ended.id).write(replace(ended, saved_branches=own))
            saved = list(dict.fromkeys([*saved, *own]))
        info_file(team).update(consent=True, demo=info.demo)
        store_options(team, options)
        goal = goal_start.start(team, text or "", branch)
    if text:
        creation.start_lead(team)
        mail.send(team, USER, LEAD, text)
    return NewGoal(goal, ended, tuple(saved), tuple(problems))


def _set_work_aside(team: TeamFolder) -> tuple[list[str], list[str]]:
    """Removes the worktrees and branches of the team's past goals. Returns the saved branches, and any problems."""
    saved = []
    problems = []
    for name in branches.made_here(team):
        try:
            saved.append(set_aside.branch_of(team, name))
        except (ClawsError, OSError) as error:
            problems.append(f"{team.branch(name)} stays where it is, and is no part of the new goal: {explain(error)}")
    return list(filter(None, saved)), problems
