"""Gets a task's claimant the code that the task depends on."""

from pathlib import Path

from claws_tui.config.names import LEAD
from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir
from claws_tui.state import agents, commit_origins, merge_markers, tasks
from claws_tui.state.agents import Target
from claws_tui.state.branch_marks import marks_file
from claws_tui.state.folder import TeamFolder
from claws_tui.state.inbox import NoticeKind
from claws_tui.state.roster import roster_file
from claws_tui.state.tasks import Task, TaskState
from claws_tui.team.checkouts import sync, unmerged
from claws_tui.team.core import goals, mail
from claws_tui.text import format_task_ids, listing


def _has_worktree(team: TeamFolder, name: str) -> bool:
    profile = agents.profile_file(team, name).get()
    if profile.cwd is not None:
        return profile.worktree
    member = roster_file(team).get().member(name)
    return bool(member and member.isolation)


def _unmerged_blockers(team: TeamFolder, task: Task) -> tuple[str, ...]:
    ids = unmerged.blockers_of(team, task)
    return tuple(each for each in ids if tasks.task_file(team, each).get().status is TaskState.COMPLETED)


def awaits_merge(team: TeamFolder, task: Task) -> tuple[str, ...]:
    """Returns the blockers that must be merged before anybody can start this task. Reads files, never git."""
    if task.status is not TaskState.PENDING or not (ids := _unmerged_blockers(team, task)):
        return ()
    if task.owner:
        return () if _has_worktree(team, task.owner) else ids
    running = (
        n for n in roster_file(team).get().names if agents.desired_state_file(team, n).get().wanted is Target.RUNNING
    )
    return () if any(_has_worktree(team, name) for name in running) else ids


def obstacle(team: TeamFolder, name: str, task: Task) -> str | None:
    """Returns why `name` cannot start this ready task yet. It runs under the queue's lock, so it must be quick."""
    if not (ids := _unmerged_blockers(team, task)) or _has_worktree(team, name):
        return None
    return (
        f"Task #{task.id} needs the code of {format_task_ids(ids)}, which is not merged yet, "
        f"and {name} works in the shared tree. It can be claimed after the merge."
    )


def tell_lead(team: TeamFolder, task: Task) -> None:
    """Tells the lead, once, if the task waits for a merge."""
    if merge_markers.was_lead_told(team, task.id) or not (ids := awaits_merge(team, task)):
        return
    authors = dict.fromkeys(filter(None, (tasks.task_file(team, each).get().owner for each in ids)))
    text = (
        f"Task #{task.id} waits for {format_task_ids(ids)} to be merged, since "
        f"{task.owner or 'whoever takes it'} works in the shared tree. Review the work of {listing(authors)} and merge "
        "it (TeamMerge); the task then starts by itself."
    )
    with log_and_continue("tell the lead that a task waits for a merge", OSError):
        mail.notify(team, LEAD, text, once=NoticeKind.AWAITS_MERGE.key(task.id))
        merge_markers.mark_lead_told(team, task.id)


def prepare(team: TeamFolder, name: str, task: Task) -> str | None:
    """Brings the claimant's worktree up to date, and returns what the claimant must know of that. Safe to repeat."""
    folder = team.worktree(name)
    if not agents.profile_file(team, name).get().worktree or not gitdir.is_checkout(folder):
        return None
    try:
        note = _bring_in(team, name, folder, task)
    except ClawsError as error:
        note = f"Your worktree could not be brought up to date. {error}"
    if marks_file(team, name).get().task != task.id:
        marks_file(team, name).update(task=task.id, started=git.tip(folder))
    return note


def _bring_in(team: TeamFolder, name: str, folder: Path, task: Task) -> str | None:
    """Merges the goal's target and the blockers' commits into the worktree, if it lacks any of them."""
    head = git.tip(folder)
    target = goals.tip(team)
    sources = {commit: f"task #{task_id}" for task_id, commit in unmerged.blockers_of(team, task).items()}
    if head is None or (not sources and target in (head, None) and not gitdir.operation(folder)):
        return None
    label = goals.current(team).target or str(target)[:8]
    realigned = None
    if target:
        commit_origins.add(team, given=[target])
        sources = {target: label} | sources
        realigned = sync.realign(team, name, target, label)
        head = git.tip(folder) or head
    absent = unmerged.lacking(team, head, sources)
    sources = {commit: label for commit, label in sources.items() if commit in absent}
    if not sources and not gitdir.operation(folder):
        return realigned
    return " ".join(filter(None, [realigned, sync.catch_up(team, name, sources)]))
