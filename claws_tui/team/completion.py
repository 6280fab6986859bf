"""Completing a task."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from claws_tui.config.names import RUNTIME, USER
from claws_tui.errors import ClawsError, CommandFailedError
from claws_tui.repo import furnishing, git, layout
from claws_tui.state import agents, events, queue, tasks
from claws_tui.state.branch_marks import marks_file
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.protocol import Kind
from claws_tui.state.roster import find_agent
from claws_tui.state.tasks import Task, TaskState
from claws_tui.team import (
    checking,
    committing,
    handover,
    hooks,
    leftovers,
    mail,
    merging,
    overlaps,
    shared_edits,
    unmerged,
    workplace,
)
from claws_tui.team.checking import Check
from claws_tui.team.commands import UNWATCHED, Watch
from claws_tui.team.settings import settings_for
from claws_tui.team.tasks import find_task
from claws_tui.team.wakeups import announce
from claws_tui.text import format_task_ids, listing, one_line


@dataclass(frozen=True)
class Completion:
    task: Task
    # What became of the work, for whoever completed it and for the lead.
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([f"Task #{self.task.id} is completed.", *self.notes])


def check_may_complete(team: TeamFolder, actor: str, task: Task) -> None:
    if task.status is TaskState.COMPLETED:
        raise ClawsError(f"Task #{task.id} is already completed.")
    if blockers := queue.open_blockers(team, task):
        raise ClawsError(f"Task #{task.id} is blocked by {format_task_ids(blockers)}, which must be completed first.")
    if actor != USER and task.status is TaskState.PENDING:
        raise ClawsError(f"Task #{task.id} is not claimed. Claim it before completing it.")
    if actor not in (USER, task.owner):
        raise ClawsError(f"Task #{task.id} is claimed by {task.owner}; only they or the user can complete it.")


def complete(
    team: TeamFolder, actor: str, task_id: str, summary: str | None = None, watch: Watch = UNWATCHED
) -> Completion:
    actor = find_agent(team, actor, USER)
    check_may_complete(team, actor, task := find_task(team, task_id))
    hooks.task_completed(team, actor, task, watch.cancel)
    # A task that nobody has claimed has no work of its own; the user is only ticking it off.
    author = task.owner if task.status is TaskState.IN_PROGRESS else None
    notes = _deliver(team, actor, author, task, summary, watch) if author else []
    unmerged.pass_on(team, task)
    with queue.changing(team) as board:
        task = find_task(team, task_id)
        check_may_complete(team, actor, task)
        tasks.details_file(team, task.id).update(summary=summary)
        task = board.change(task, status=TaskState.COMPLETED)
    announce(team, board, task.blocks)
    if author and author != actor:
        text = f"Your task #{task.id} was marked as completed by {actor}. Stop working on it."
        mail.signal(team, RUNTIME, author, Kind.NOTE, text=text)
    events.record(team, actor, EventKind.TASK_COMPLETED, f"completed task #{task.id}: {one_line(task.subject)}")
    for waiter in (tasks.task_file(team, each).get() for each in task.blocks if each in board.ready):
        handover.tell_lead(team, waiter)
    return Completion(task, tuple(notes))


def _deliver(team: TeamFolder, actor: str, name: str, task: Task, summary: str | None, watch: Watch) -> list[str]:
    """Check, commit and perhaps merge the work, all before the task shows as completed. Safe to repeat."""
    details, settings = tasks.details_file(team, task.id), settings_for(team)
    in_worktree = agents.profile_file(team, name).get().worktree
    if in_worktree:
        workplace.restore(team, name)
        committing.check_worktree(team, name)
    folder = team.worktree(name) if in_worktree else team.workspace
    dirty = leftovers.uncommitted(team, name) if in_worktree else []
    written = shared_edits.written_by(team, name)
    has_work = bool(dirty or written or (in_worktree and _has_commits(team, name, task)))
    check = None
    if settings.verify and (has_work or _can_write(team, name)):
        with leftovers.noting_litter(team, name, dirty) if in_worktree else contextlib.nullcontext():
            check = _check(team, actor, name, task, folder, watch)
    check_may_complete(team, actor, find_task(team, task.id))

    notes: list[str] = []
    message = committing.message_for(team, task, name, summary)
    if written:
        commit, notes = committing.commit_shared(team, name, written, message, watch)
        if commit and not details.get().commit:
            details.update(commit=commit, merged=True)
        shared_edits.forget(team, written)
    left: list[str] = []
    if in_worktree and (dirty or layout.operation(folder)):
        committing.commit_worktree(team, name, message, leftovers.litter(team, name), watch)
        if left := leftovers.uncommitted(team, name):
            notes.append(f"Git left these uncommitted, as it does changes inside a submodule: {listing(left)}.")
    head = git.tip(folder) if in_worktree else None
    if check:
        details.update(checked=True)
        checking.check_file(team, name).update(commit=head)
        notes.insert(0, f"The check `{one_line(check.command, 60)}` passed.")
    elif has_work and (note := checking.untrusted_note(team)):
        notes.insert(0, note)
    if head and has_work and _has_commits(team, name, task):
        furnishing.share_submodule_commits(team.workspace, folder, head)
        unmerged.add(team, task.id, head)
        notes.append(f"Its work is commit {head[:8]} on {team.branch(name)}.")
        if settings.auto_merge and not details.get().merged:
            notes.append(_auto_merge(team, actor, name, head, watch))
        marks_file(team, name).update(completed=head)
    elif not (details.get().commit or written or left) and layout.is_checkout(team.workspace):
        notes.append("It made no changes.")
    if written:
        overlaps.refresh(team)
    return notes


def _can_write(team: TeamFolder, name: str) -> bool:
    """A reviewer that changed nothing is not held to a check that it has no means to fix."""
    tools = agents.activity_file(team, name).get().tools
    return not tools or not {"Write", "Edit"}.isdisjoint(tools)


def _check(team: TeamFolder, actor: str, name: str, task: Task, folder: Path, watch: Watch) -> Check | None:
    with shared_edits.staying_its_own(team, name):
        check = checking.verify(team, name, name, folder, f"task #{task.id}", None, watch)
    if check and not check.ok:
        advice = "Fix it, then complete the task again."
        if actor == USER:
            mail.notify(team, name, f"{check} The task stays open. {advice}\n\n{check.output}")
            advice = f"{name} has the output. To close the task regardless, release it and then complete it."
        raise CommandFailedError(f"{check} The task stays open. {advice}", check.output)
    return check


def _has_commits(team: TeamFolder, name: str, task: Task) -> bool:
    """Whether the teammate has committed since it started the task, or has commits that no other task accounts for."""
    folder, marks = team.worktree(name), marks_file(team, name).get()
    head, target = git.tip(folder), git.tip(team.workspace)
    if head == tasks.details_file(team, task.id).get().commit or (marks.task == task.id and marks.started != head):
        return True
    known = [commit for commit in (target, marks.completed, *unmerged.blockers_of(team, task).values()) if commit]
    if head in known:
        return False
    return bool(git.run(folder, "rev-list", "--ignore-missing", "--no-merges", "-1", "HEAD", "--not", *known, "--"))


def _why_not_unasked(team: TeamFolder, name: str, commit: str) -> str | None:
    target, now = marks_file(team, name).get().target, git.current_branch(team.workspace)
    if target and now and target != now:
        return f"the workspace has gone from {target} to {now}"
    return "it builds on a merge that was undone" if unmerged.brings_back_undone(team, commit) else None


def _auto_merge(team: TeamFolder, actor: str, name: str, commit: str, watch: Watch) -> str:
    if reason := _why_not_unasked(team, name, commit):
        mail.notify(team, USER, f"The work of {name} was not merged automatically: {reason}.", once=f"held:{commit}")
        return f"It is not merged, since {reason}. Whether to merge it is for the user to say."
    try:
        result = merging.merge_commit(team, actor, name, commit, watch)
    except ClawsError as error:
        result = merging.BranchResult(name, team.branch(name), merging.Outcome.REFUSED, notes=(str(error),))
    if watch.cancel and watch.cancel.is_set() and not result.ok:
        raise ClawsError("The merge was interrupted, so the task stays open. Its work is committed.")
    if result.ok:
        return "It is merged."
    why = f"conflict in {listing(result.conflicts)}" if result.conflicts else result.outcome
    return " ".join([f"It is not merged ({why}), and needs a merge by the lead once that is put right.", *result.notes])
