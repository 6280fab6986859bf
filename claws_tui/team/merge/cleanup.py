"""Removing a merged teammate's worktree and branch, once all that they hold is saved."""

from dataclasses import replace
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


def clean_up(
    team: TeamFolder, actor: str, into: str, saved: UndoRecord, result: BranchResult, progress: Progress
) -> tuple[UndoRecord, BranchResult]:
    """Returns the record and the result, with what was done added to each."""
    name, workspace, folder = result.name, team.workspace, team.worktree(result.name)
    try:
        if not folder.exists():
            worktrees.revive(workspace, folder)
        _check_removable(team, name, into)
        _stop(team, actor, name, progress)
        team.prepare()
        # A spawn takes this lock too, so the teammate cannot start while its worktree goes.
        with atomic_io.locked(locations.teammate_lock(team, name)):
            if _is_running(team, name):
                raise ClawsError(f"{name} is running.")
            tip = _check_removable(team, name, into)
            snapshot = Snapshot(
                name, str(folder.relative_to(workspace)), tip, tip, None, result.branch, tip, result.branch
            )
            if folder.exists():
                snapshot = undo_records.snapshot(workspace, name, folder, result.branch)
            action = saved.action if saved.moves else "cleanup"
            saved = undo_records.store(workspace, undo_records.adding(replace(saved, action=action), snapshot))
            kept, in_git = (
                worktree_backup.place(workspace, saved.id, name),
                worktree_backup.replaceable(folder) if folder.exists() else [],
            )
            worktrees.remove(workspace, folder, result.branch, tip, files_to=kept)
            worktree_backup.drop(kept, in_git)
            if member := roster_file(team).get().member(name):
                put_member(team, replace(member, cwd=None))
    except (ClawsError, OSError) as error:
        return saved, replace(result, notes=(*result.notes, f"Its worktree and branch are kept: {explain(error)}"))
    worktree_backup.delete_old_caches(workspace)
    events.record(team, actor, EventKind.BRANCH_REMOVED, f"removed {result.branch} and its worktree")
    note = "Its worktree and branch are removed."
    if snapshot.dirty or snapshot.head != tip:
        note += f" What was not merged is saved in {saved.ref}."
    return saved, replace(result, removed=True, notes=(*result.notes, note))


def _is_running(team: TeamFolder, name: str) -> bool:
    starting = supervision.has_supervisor(team) and supervision.is_wanted(team, name)
    return starting or agents.is_running(team, name)


def _stop(team: TeamFolder, actor: str, name: str, progress: Progress) -> None:
    if name in roster_file(team).get().names and (_is_running(team, name) or supervision.is_wanted(team, name)):
        (answer,) = stopping.shut_down(team, actor, [name], cancel=progress.cancel)
        if not answer.stopped:
            raise ClawsError(f"it was asked to stop, and is still running ({answer.reason or answer.reply}).")


def _check_removable(team: TeamFolder, name: str, into: str) -> str:
    """Returns the branch's commit."""
    workspace, folder, branch = team.workspace, team.worktree(name), team.branch(name)
    tip = git.tip(workspace, branch)
    if tip is None or not git.contains(workspace, f"refs/heads/{into}", tip):
        raise ClawsError(f"{branch} has commits that {into} lacks.")
    if branch not in worktrees.made_branches(workspace) or (folder.exists() and not worktrees.is_made(folder)):
        raise ClawsError("claws did not make them.")
    if (elsewhere := worktrees.checkout_of(workspace, branch)) and elsewhere.resolve() != folder.resolve():
        raise ClawsError(f"{branch} is checked out in {elsewhere}.")
    if inner := [str(path) for path in worktrees.checkouts(workspace) if folder.resolve() in path.parents]:
        raise ClawsError(f"other worktrees are inside it: {listing(inner)}.")
    done = tasks.TaskState.COMPLETED
    if theirs := [task.id for task in tasks.all_tasks(team) if task.owner == name and task.status is not done]:
        raise ClawsError(f"{name} still has {format_task_ids(theirs)} to do.")
    if changed := _changed_submodules(workspace, folder):
        raise ClawsError(f"these submodules hold work that exists nowhere else: {listing(changed)}.")
    return tip


def _changed_submodules(source: Path, folder: Path) -> list[str]:
    found = []
    for path in submodules.submodules(folder).values():
        if (folder / path / ".git").exists():
            found += [path] if submodules.has_own_work(source / path, folder / path) else []
            found += [f"{path}/{inner}" for inner in _changed_submodules(source / path, folder / path)]
        elif atomic_io.names_in(folder / path):
            found.append(path)
    return found
