"""Creates a team, and archives one that has ended."""

import re
import time
from collections.abc import Iterator, Sequence

from claws_tui.config.enums import WORKTREE
from claws_tui.config.names import LEAD, USER, check_name, require_lead_or_user
from claws_tui.config.settings import Settings
from claws_tui.config.team_files import MemberSpec, TaskSpec, TeamSpec
from claws_tui.errors import ClawsError
from claws_tui.state import agents, atomic_io, events, locations
from claws_tui.state import goals as goal_files
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal
from claws_tui.state.roster import Roster, TeamState, info_file, roster_file
from claws_tui.team.core import goals, mail, supervision
from claws_tui.team.core.settings import Options, check_options, refuse_if_teams_off, store_options, usable_model
from claws_tui.team.lifecycle import archiving, goal_start, spawning, stopping
from claws_tui.team.tasks import task_queue
from claws_tui.text import count, listing

_WORKTREE_ADD = re.compile(r"\bgit\b[^\n]{0,80}\bworktree\s+add\b", re.IGNORECASE)


def create_team(team: TeamFolder, actor: str, spec: TeamSpec, options: Options | None = None) -> list[str]:
    """Writes the roster, and starts nobody. Returns warnings."""
    require_lead_or_user(actor, "create a team")
    refuse_if_teams_off(team)
    check_name(spec.name, "team name")
    settings = check_starting_options(team, options or {})
    names: list[str] = []
    for member in spec.members:
        if member.name in names:
            raise ClawsError(f"The name '{member.name}' is given twice. Give each teammate its own.")
        spawning.check_teammate(team, settings, member, names, spec.classification_ceiling)
        spawning.check_briefing(team, actor, member)
        names.append(member.name)
    lead = spec.lead or MemberSpec(LEAD)
    lead_model = usable_model(settings, lead.model) if lead.model else None
    team.prepare()
    with atomic_io.locked(locations.create_lock(team)):
        _make_room(team, actor)
        store_options(team, options or {})
        goal = _settle_goal(team, spec)
        info_file(team).update(
            task=spec.task or goal.text or None,
            lead_alias=lead.name if lead.name != LEAD else None,
            idle_timeout_seconds=spec.idle_timeout_seconds,
            max_lifetime_seconds=spec.max_lifetime_seconds,
            timed=spec.lead is not None,
            classification_ceiling=spec.classification_ceiling,
        )
        if spec.lead:
            changes = {"role": lead.role, "model": lead_model, "classification_ceiling": lead.classification_ceiling}
            agents.profile_file(team, LEAD).update(**changes, definition=lead.name)
        with roster_file(team).lock():
            roster_file(team).write(Roster(spec.name, spec.description, int(time.time())))
        for member in spec.members:
            spawning.add_to_roster(team, actor, member)
    text = f"created the team {spec.name} with {count(len(names), 'teammate')}"
    events.record(team, actor, EventKind.TEAM_CREATED, text, team_name=spec.name, agents=names)
    return [
        f"The prompt for {member.name} tells it to run `git worktree add`, which makes a worktree that claws cannot "
        f"see or merge. Drop that, and give it isolation '{WORKTREE}' instead."
        for member in spec.members
        if _WORKTREE_ADD.search(member.prompt or "")
    ]


def _settle_goal(team: TeamFolder, spec: TeamSpec) -> Goal:
    """Fixes the goal's target, and gives a goal that the user did not state outright the team's `task` as its text."""
    before = goals.ensure(team)
    goals.fix_target(team)
    is_open = before.is_informal or not before.text
    text = (spec.task or goals.latest_request(team, before.started_at) or before.text) if is_open else before.text
    return goal_files.current_file(team).update(text=text)


def check_starting_options(team: TeamFolder, options: Options) -> Settings:
    """Returns the settings that a team would start with. The flags of one that is about to be archived do not count."""
    info = info_file(team).get()
    is_over = info.state.ended and not agents.is_alive(team, LEAD)
    return check_options(team, dict.fromkeys(info.options if is_over else ()) | dict(options))


def _make_room(team: TeamFolder, actor: str) -> None:
    """Archives a team that has ended, and refuses if there is one that has not."""
    archiving.start_afresh_if_ended(team, actor)
    roster = roster_file(team).get()
    if roster.members:
        advice = "Add to it with SpawnTeammate" if actor == LEAD else "Use --team NAME for a second team"
        raise ClawsError(
            f"The team '{roster.name}' exists, with {listing(roster.names)}. {advice}, or disband it first."
        )


def _refuse_if_lead_is_unmanaged(team: TeamFolder) -> None:
    if agents.is_unmanaged(team, LEAD):
        raise ClawsError("Another program is running this team's lead. Use --team NAME for a team of your own.")


def start_lead(team: TeamFolder) -> None:
    _refuse_if_lead_is_unmanaged(team)
    if not agents.is_alive(team, LEAD):
        supervision.start(team, LEAD)
        supervision.wait_until_up(team, LEAD)


def start_from_file(team: TeamFolder, spec: TeamSpec, options: Options, branch: str | None = None) -> list[str]:
    """Creates the team, starts everyone and hands out the first work. Returns what the user should know."""
    notes = create_team(team, USER, spec, options)
    try:
        if branch:
            goal_start.move_to_branch(team, branch)
        return notes + _start_everyone(team, spec)
    except BaseException:
        # Half a team would go on spending with no lead, and stand in the way of the next try.
        info_file(team).update(state=TeamState.DISBANDED, reason="it could not start")
        stopping.shut_down(team, USER, [member.name for member in spec.members], force=True)
        if not supervision.is_wanted(team, LEAD):
            supervision.wait_for_supervisor_exit(team)
        raise


def create_tasks(team: TeamFolder, actor: str, specs: Sequence[TaskSpec]) -> Iterator[str]:
    """Creates the tasks in order, and yields each one's id."""
    ids: list[str] = []
    for spec in specs:
        blockers = [ids[position] for position in spec.after]
        task = task_queue.create(
            team, actor, spec.subject, spec.description, owner=spec.owner, blocked_by=blockers, files=spec.files
        )
        ids.append(task.id)
        yield task.id


def _start_everyone(team: TeamFolder, spec: TeamSpec) -> list[str]:
    # The tasks come first, so that a teammate's first look at the queue finds all that is reserved for it.
    list(create_tasks(team, USER, spec.tasks))
    info_file(team).update(state=TeamState.RUNNING, reason=None)
    notes = []
    for member in spec.members:
        notes += [f"{member.name}: {note}" for note in spawning.spawn(team, USER, MemberSpec(member.name)).notes]
    _refuse_if_lead_is_unmanaged(team)
    # The goal starts the lead, which would otherwise wake for a quick teammate's mail without it.
    mail.send(team, USER, LEAD, "\n\n".join(filter(None, [spec.task, spec.lead.prompt if spec.lead else None])))
    supervision.wait_until_up(team, LEAD)
    return notes
