"""Removes a teammate's worktree and branch, once all that they hold is saved."""

from dataclasses import replace

from claws_tui.errors import ClawsError, explain
from claws_tui.repo import git, undo_records, worktree_backup, worktree_removal, worktrees
from claws_tui.repo.undo_records import Snapshot, UndoRecord
from claws_tui.state import agents, atomic_io, events, locations, tasks
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.merge_results import BranchResult
from claws_tui.state.roster import put_member, roster_file
from claws_tui.team.checkouts import goal_work
from claws_tui.team.core import supervision
from claws_tui.team.execution.commands import Progress
from claws_tui.team.lifecycle import stopping
from claws_tui.text import format_task_ids


def clean_up(
    team: TeamFolder, actor: str, into: str, saved: UndoRecord, result: BranchResult, progress: Progress
) -> tuple[UndoRecord, BranchResult]:
    """Removes a merged teammate's worktree and branch. Returns the record and the result, with that added to each."""
    workspace = team.workspace
    name = result.name
    try:
        _check_removable(team, name, into)
        _stop(team, actor, name, progress)
        team.prepare()
        # A spawn takes this lock too, so the teammate cannot start while its worktree goes.
        with atomic_io.locked(locations.teammate_lock(team, name)):
            if _is_running(team, name):
                raise ClawsError(f"{name} is running.")
            _check_removable(team, name, into)
            snapshot = _snapshot(team, name)
            record = saved if saved.moves else replace(saved, action="cleanup")
            saved = undo_records.store(workspace, undo_records.adding(record, snapshot))
            worktree_removal.remove(workspace, team.worktree(name), worktree_backup.place(workspace, saved.id, name))
            worktrees.delete_branch(workspace, result.branch, snapshot.tip or "")
            if member := roster_file(team).get().member(name):
                put_member(team, replace(member, cwd=None))
    except (ClawsError, OSError) as error:
        return saved, replace(result, notes=(*result.notes, f"Its worktree and branch are kept: {explain(error)}"))
    events.record(team, actor, EventKind.BRANCH_REMOVED, f"removed {result.branch} and its worktree")
    note = "Its worktree and branch are removed."
    if snapshot.dirty or snapshot.head != snapshot.tip:
        note += f" What was not merged is saved in {saved.ref}."
    return saved, replace(result, removed=True, notes=(*result.notes, note))


def _snapshot(team: TeamFolder, name: str) -> Snapshot:
    folder = team.worktree(name)
    branch = team.branch(name)
    if folder.exists():
        return undo_records.snapshot(team.workspace, name, folder, branch)
    tip = git.tip(team.workspace, branch)
    if tip is None:
        raise ClawsError(f"{name} has neither a worktree nor a branch.")
    return Snapshot(name, str(folder.relative_to(team.workspace)), tip, files=tip, branch=branch, tip=tip, on=branch)


def _is_running(team: TeamFolder, name: str) -> bool:
    starting = supervision.has_supervisor(team) and supervision.is_wanted(team, name)
    return starting or agents.is_running(team, name)


def _stop(team: TeamFolder, actor: str, name: str, progress: Progress) -> None:
    if name in roster_file(team).get().names and (_is_running(team, name) or supervision.is_wanted(team, name)):
        (answer,) = stopping.shut_down(team, actor, [name], cancel=progress.cancel)
        if not answer.stopped:
            raise ClawsError(f"it was asked to stop, and is still running ({answer.reason or answer.reply}).")


def _check_removable(team: TeamFolder, name: str, into: str) -> None:
    """Refuses a teammate that has unmerged commits or an open task, or whose worktree cannot be saved."""
    branch = team.branch(name)
    tip = git.tip(team.workspace, branch)
    target = git.tip(team.workspace, into)
    if tip is None or target is None or goal_work.beyond(team, target, [tip]).own:
        raise ClawsError(f"{branch} has commits that {into} lacks.")
    worktree_removal.check(team.workspace, team.worktree(name), branch)
    done = tasks.TaskState.COMPLETED
    if theirs := [task.id for task in tasks.all_tasks(team) if task.owner == name and task.status is not done]:
        raise ClawsError(f"{name} still has {format_task_ids(theirs)} to do.")
