"""Removes a teammate's worktree and branch, once all that they hold is saved."""

from dataclasses import dataclass, replace
from pathlib import Path

from claws_tui.errors import ClawsError, explain
from claws_tui.repo import git, submodules, undo_records, worktree_backup, worktrees
from claws_tui.repo.undo_records import Snapshot, UndoRecord
from claws_tui.state import agents, atomic_io, events, locations, tasks
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import put_member, roster_file
from claws_tui.team.core import supervision
from claws_tui.team.execution.commands import Progress
from claws_tui.team.lifecycle import stopping
from claws_tui.team.merge.report import BranchResult
from claws_tui.text import format_task_ids, listing


@dataclass(frozen=True)
class Removal:
    """The outcome of removing a worktree."""

    # The record as it is now stored. It can have grown even if the removal failed.
    saved: UndoRecord
    # Why the worktree or its branch is still there.
    problem: str | None = None


def clean_up(
    team: TeamFolder, actor: str, into: str, saved: UndoRecord, result: BranchResult, progress: Progress
) -> tuple[UndoRecord, BranchResult]:
    """Removes a merged teammate's worktree and branch. Returns the record and the result, with that added to each."""
    name = result.name
    try:
        _check_finished(team, name, into)
        _check_removable(team, name, delete_branch=True)
        _stop(team, actor, name, progress)
        team.prepare()
        with atomic_io.locked(locations.teammate_lock(team, name)):
            _check_finished(team, name, into)
            record = saved if saved.moves else replace(saved, action="cleanup")
            removal = remove_worktree(team, name, record, delete_branch=True)
    except (ClawsError, OSError) as error:
        removal = Removal(saved, explain(error))
    if removal.problem:
        note = f"Its worktree and branch are kept: {removal.problem}"
        return removal.saved, replace(result, notes=(*result.notes, note))
    events.record(team, actor, EventKind.BRANCH_REMOVED, f"removed {result.branch} and its worktree")
    note = "Its worktree and branch are removed."
    snapshot = removal.saved.snapshots[-1]
    if snapshot.dirty or snapshot.head != snapshot.tip:
        note += f" What was not merged is saved in {removal.saved.ref}."
    return removal.saved, replace(result, removed=True, notes=(*result.notes, note))


def remove_worktree(team: TeamFolder, name: str, saved: UndoRecord, *, delete_branch: bool) -> Removal:
    """Removes a stopped teammate's worktree, merged or not, so that undoing `saved` brings all of it back.

    Its commits and index join `saved` as the last snapshot. Its changed, untracked and ignored files are moved to
    `worktree_backup.place(workspace, saved.id, name)`.
    """
    workspace = team.workspace
    folder = team.worktree(name)
    try:
        team.prepare()
        # A spawn takes this lock too, so the teammate cannot start while its worktree goes.
        with atomic_io.locked(locations.teammate_lock(team, name)):
            if _is_running(team, name):
                raise ClawsError(f"{name} is running.")
            _check_removable(team, name, delete_branch=delete_branch)
            snapshot = _snapshot(team, name)
            saved = undo_records.store(workspace, undo_records.adding(saved, snapshot))
            kept = worktree_backup.place(workspace, saved.id, name)
            in_git = worktree_backup.replaceable(folder) if folder.exists() else set()
            worktrees.remove(workspace, folder, files_to=kept)
            if delete_branch and snapshot.tip:
                worktrees.delete_branch(workspace, team.branch(name), snapshot.tip)
            worktree_backup.drop(workspace, kept, in_git)
            if member := roster_file(team).get().member(name):
                put_member(team, replace(member, cwd=None))
    except (ClawsError, OSError) as error:
        return Removal(saved, explain(error))
    worktree_backup.delete_old_caches(workspace)
    return Removal(saved)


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


def _check_finished(team: TeamFolder, name: str, into: str) -> None:
    """Refuses a teammate that has unmerged commits or an open task."""
    branch = team.branch(name)
    tip = git.tip(team.workspace, branch)
    if tip is None or not git.contains(team.workspace, f"refs/heads/{into}", tip):
        raise ClawsError(f"{branch} has commits that {into} lacks.")
    done = tasks.TaskState.COMPLETED
    if theirs := [task.id for task in tasks.all_tasks(team) if task.owner == name and task.status is not done]:
        raise ClawsError(f"{name} still has {format_task_ids(theirs)} to do.")


def _check_removable(team: TeamFolder, name: str, *, delete_branch: bool) -> None:
    """Refuses a worktree or branch that is not claws' own, or that holds what cannot be saved."""
    workspace = team.workspace
    folder = team.worktree(name)
    branch = team.branch(name)
    if not folder.exists():
        worktrees.revive(workspace, folder)
    is_foreign_branch = (
        delete_branch and git.tip(workspace, branch) and branch not in worktrees.made_branches(workspace)
    )
    if is_foreign_branch or (folder.exists() and not worktrees.is_made(folder)):
        raise ClawsError("claws did not make them.")
    elsewhere = worktrees.checkout_of(workspace, branch) if delete_branch else None
    if elsewhere and elsewhere.resolve() != folder.resolve():
        raise ClawsError(f"{branch} is checked out in {elsewhere}.")
    if inner := [str(path) for path in worktrees.checkouts(workspace) if folder.resolve() in path.parents]:
        raise ClawsError(f"other worktrees are inside it: {listing(inner)}.")
    if changed := _changed_submodules(workspace, folder):
        raise ClawsError(f"these submodules hold work that exists nowhere else: {listing(changed)}.")


def _changed_submodules(source: Path, folder: Path) -> list[str]:
    found = []
    for path in submodules.submodules(folder).values():
        if (folder / path / ".git").exists():
            found += [path] if submodules.has_own_work(source / path, folder / path) else []
            found += [f"{path}/{inner}" for inner in _changed_submodules(source / path, folder / path)]
        elif atomic_io.names_in(folder / path):
            found.append(path)
    return found
