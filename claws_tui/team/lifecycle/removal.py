"""Takes one teammate off the roster."""

from claws_tui.config.names import LEAD, RUNTIME, require_lead_or_user
from claws_tui.errors import ClawsError
from claws_tui.state import agents, archive, atomic_io, events, locations
from claws_tui.state import goals as goal_files
from claws_tui.state.control_messages import Kind
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import find_agent, roster_file
from claws_tui.team.checkouts import branches, overlaps, set_aside, snapshots
from claws_tui.team.core import goals, mail
from claws_tui.team.lifecycle import stopping
from claws_tui.team.tasks import task_queue
from claws_tui.text import format_task_ids


def remove(team: TeamFolder, actor: str, name: str) -> str:
    """Stops the teammate, by force if need be, and frees its tasks. Its branch and worktree stay."""
    require_lead_or_user(actor, "remove a teammate")
    name = find_agent(team, name)
    if name == LEAD:
        raise ClawsError("The lead cannot be removed. `claws new` starts a fresh one.")
    (answer,) = stopping.shut_down(team, actor, [name], force=True)
    with atomic_io.locked(locations.teammate_lock(team, name)):
        if agents.is_running(team, name):
            raise ClawsError(f"{name} is still running ({answer.reason or answer.reply}), so it stays on the roster.")
        if answer.reply is not stopping.ShutdownReply.FORCED:
            snapshots.save_work(team, actor, [name], "removal")
        has_branch = branches.tip_of(team, name) is not None and branches.has_own(team, name)
        where = f"on the branch {team.branch(name)}" if has_branch else "in the shared tree"
        freed = task_queue.release_all(team, name, f"{name} began this and was removed. Any work of its is {where}.")
        goal = goals.ensure(team)
        with roster_file(team).lock():
            roster_file(team).update(
                members=tuple(each for each in roster_file(team).get().members if each.name != name)
            )
        overlaps.forget(team, name)
        set_aside.review_worktrees(team, [name])
        folder = archive.new_name()
        goal_files.current_file(team).update(archives=(*goal.archives, folder))
        archive.move_agents(team, folder, [name])
    events.record(team, actor, EventKind.AGENT_REMOVED, f"removed {name} from the team", agent=name)
    parts = [f"{name} is off the roster."]
    if freed:
        parts.append(f"Back in the task queue: {format_task_ids(freed)}.")
    if actor != LEAD:
        mail.send_control(team, RUNTIME, LEAD, Kind.NOTE, text=f"The user removed a teammate. {' '.join(parts)}")
    if has_branch:
        parts.append(f"Its branch and worktree are kept, and only `claws merge {name}` merges them.")
    return " ".join(parts)
