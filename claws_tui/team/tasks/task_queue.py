"""Adds, lists and changes tasks. Claiming and completing have modules of their own."""

import graphlib
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from claws_tui.config.names import LEAD, RUNTIME, USER, Role, role_of, shown_name
from claws_tui.errors import ClawsError
from claws_tui.shell.hooks import HookEvent
from claws_tui.state import agents, events, task_index, tasks
from claws_tui.state.control_messages import Kind, TurnEnd
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.levels import level_of_agent
from claws_tui.state.roster import roster_file
from claws_tui.state.task_index import Queue
from claws_tui.state.tasks import Task, TaskDetails, TaskState
from claws_tui.state.usage import task_usage_file
from claws_tui.team import hooks
from claws_tui.team.checks.failures import failure_of
from claws_tui.team.core import classification, mail
from claws_tui.team.core.wakeups import announce
from claws_tui.team.tasks import chains, dependencies
from claws_tui.team.tasks.task_view import TaskView
from claws_tui.text import format_task_ids, listing, one_line


def find_task(team: TeamFolder, task_id: str) -> Task:
    number = task_id.strip().removeprefix("#")
    if not tasks.is_id(number):
        raise ClawsError(f"'{one_line(task_id, 40)}' is not a task id. An id is a number, such as 3.")
    if (task := tasks.task_file(team, str(int(number))).read()) is None:
        raise ClawsError(f"There is no task #{number}. List the tasks to see their ids.")
    return task


def view_of(team: TeamFolder, task: Task, reader: str = USER) -> TaskView:
    """Returns the task with its details, without any text that is above the reader's level."""
    waiting_on = () if task.status is TaskState.COMPLETED else tuple(task_index.open_blockers(team, task))
    details = tasks.details_file(team, task.id).get()
    if not classification.may_see(team, reader, details.level):
        task = replace(task, subject=classification.for_reader(team, reader, details.level, "?"), description="")
        details = replace(details, active_form=None, files=())
    if details.summary and task.owner and reader != USER:
        details = replace(details, summary=classification.redact_from(team, task.owner, reader, details.summary))
    awaits_merge = dependencies.awaits_merge(team, task) if task.blocked_by and not waiting_on else ()
    held = task.id if task.status is TaskState.IN_PROGRESS else None
    failure = failure_of(team, task.owner, held) if task.owner and (held or details.merged is False) else None
    return TaskView(task, details, waiting_on, task_usage_file(team, task.id).get(), awaits_merge, failure)


def list_tasks(team: TeamFolder, actor: str, status: TaskState | None = None) -> list[TaskView]:
    return [view_of(team, task, actor) for task in tasks.all_tasks(team) if status in (None, task.status)]


def check_texts(subject: str, description: str, files: Sequence[str] = ()) -> None:
    mail.check_text(subject, "subject")
    mail.check_text("".join([subject, description, *files]), "description")


def create(
    team: TeamFolder,
    actor: str,
    subject: str,
    description: str = "",
    *,
    owner: str | None = None,
    blocked_by: Sequence[str] = (),
    active_form: str | None = None,
    files: Sequence[str] = (),
) -> Task:
    check_texts(subject, description, files)
    owner = _check_owner(team, owner) if owner else None
    level = level_of_agent(team, actor)
    _blockers(team, blocked_by)
    if owner:
        classification.check_ceiling(team, owner, level, "The task")
    team.prepare()
    # A hook is told the id, and may take long, so then the id is issued outside the queue's lock.
    task_id = None
    if hooks.has_hooks(team, HookEvent.TASK_CREATED):
        task_id = tasks.issue_id(team)
        hooks.task_created(team, actor, Task(task_id, subject.strip(), description, TaskState.PENDING, owner))
    with task_index.changing(team) as board:
        blockers = _blockers(team, blocked_by)
        now = int(time.time())
        ids = tuple(blocker.id for blocker in blockers)
        task_id = task_id or tasks.issue_id(team)
        task = Task(task_id, subject.strip(), description, TaskState.PENDING, owner, (), ids, now, now)
        tasks.details_file(team, task.id).write(TaskDetails(actor, active_form, tuple(files), level=level))
        if owner:
            classification.raise_level(team, owner, level, "The task")
        board.add(task)
        for blocker in blockers:
            board.change(blocker, blocks=(*blocker.blocks, task.id))
    events.record(
        team,
        actor,
        EventKind.TASK_CREATED,
        f"added task #{task.id}: {one_line(task.subject)}",
        task=task.id,
        agent=task.owner,
    )
    if task.blocked_by:
        chains.measure(team)
    _tell_owner(team, actor, task)
    announce(team, board, [task.id])
    return task


def update(
    team: TeamFolder,
    actor: str,
    task_id: str,
    *,
    subject: str | None = None,
    description: str | None = None,
    owner: str | None = None,
    blocked_by: Sequence[str] | None = None,
    release: bool = False,
) -> Task:
    """Changes a task.

    None leaves a field as it is. A new owner, an empty one or `release` takes it from its claimant.
    """
    changes: dict[str, Any] = {}
    if subject is not None:
        changes["subject"] = mail.check_text(subject, "subject").strip()
    if description is not None:
        changes["description"] = description and mail.check_text(description, "description")
    find_task(team, task_id)
    with task_index.changing(team) as board:
        before = find_task(team, task_id)
        _authorise(team, actor, before)
        new_owner = _check_owner(team, owner) if owner else None
        if release or (owner is not None and new_owner != before.owner):
            if before.status is TaskState.COMPLETED:
                raise ClawsError(f"Task #{before.id} is completed. Add a new task for what is left to do.")
            changes |= {"owner": new_owner, "status": TaskState.PENDING}
        if blocked_by is not None:
            changes["blocked_by"] = _checked_dependencies(team, before, blocked_by)
        if not changes and owner is None:
            raise ClawsError("Nothing to change. Give a subject, description, owner, blockers, release or delete.")
        _classify(team, actor, before, changes)
        if "owner" in changes:
            details = tasks.details_file(team, before.id)
            given_back = set(details.get().given_back_by)
            if actor == before.owner:
                given_back.add(actor)
            details.update(given_back_by=tuple(sorted(given_back - {new_owner})))
        after = board.change(before, **changes)
        _relink(board, after.id, before.blocked_by, after.blocked_by)
    if after.blocked_by != before.blocked_by:
        chains.measure(team)
    _report_update(team, actor, before, after)
    announce(team, board, [after.id])
    return after


def delete(team: TeamFolder, actor: str, task_id: str) -> Task:
    find_task(team, task_id)
    with task_index.changing(team) as board:
        task = find_task(team, task_id)
        _authorise(team, actor, task)
        dependents = filter(None, (tasks.task_file(team, each).read() for each in task.blocks))
        if waiting := [each.id for each in dependents if each.status is not TaskState.COMPLETED]:
            raise ClawsError(
                f"Task #{task.id} is waited on by {format_task_ids(waiting)}. Change or delete those first."
            )
        board.remove(task)
        _relink(board, task.id, task.blocked_by, ())
    events.record(
        team, actor, EventKind.TASK_DELETED, f"deleted task #{task.id}: {one_line(task.subject)}", task=task.id
    )
    _tell_claimant(team, actor, task, "was deleted. Stop working on it, and take back what you changed for it")
    return task


def release_all(team: TeamFolder, name: str, note: str) -> list[str]:
    """Frees the claim and the reservations of a teammate that is gone, and returns their ids.

    `note` goes to the next claimant of the task that was in progress.
    """
    with task_index.changing(team) as board:
        theirs = [task for task in tasks.all_tasks(team) if task.owner == name]
        freed = [task for task in theirs if task.status is not TaskState.COMPLETED]
        for task in freed:
            if task.status is TaskState.IN_PROGRESS:
                tasks.details_file(team, task.id).update(note=note)
            board.change(task, owner=None, status=TaskState.PENDING)
    announce(team, board, [task.id for task in freed])
    return [task.id for task in freed]


def _check_owner(team: TeamFolder, name: str) -> str:
    names = roster_file(team).get().names
    if name not in names:
        known = f"The teammates are: {listing(names, 70)}." if names else "There are no teammates yet."
        raise ClawsError(f"The owner '{one_line(name, 70)}' is not a teammate on the roster. {known}")
    return name


def _authorise(team: TeamFolder, actor: str, task: Task) -> None:
    role = role_of(actor)
    its_own = task.owner == actor or (
        task.status is TaskState.PENDING and tasks.details_file(team, task.id).get().created_by == actor
    )
    if role is Role.SUBAGENT or (role is Role.TEAMMATE and not its_own):
        raise ClawsError(f"Task #{task.id} is not yours to change. Ask {task.owner or LEAD} with SendMessage.")


def _classify(team: TeamFolder, actor: str, task: Task, changes: dict[str, Any]) -> None:
    """Raises an edited task to its editor's level, and its owner to the task's."""
    details = tasks.details_file(team, task.id)
    level = details.get().level
    if "subject" in changes or "description" in changes:
        level = classification.highest(level, level_of_agent(team, actor))
    owner = changes.get("owner", task.owner)
    if owner and task.status is not TaskState.COMPLETED:
        classification.raise_level(team, owner, level, f"Task #{task.id}")
    details.update(level=level)


def _blockers(team: TeamFolder, task_ids: Sequence[str]) -> list[Task]:
    return list({task.id: task for task in (find_task(team, task_id) for task_id in task_ids)}.values())


def _checked_dependencies(team: TeamFolder, task: Task, blocked_by: Sequence[str]) -> tuple[str, ...]:
    """Returns the ids of the task's new blockers. Refuses those that would make it wait on itself."""
    ids = tuple(blocker.id for blocker in _blockers(team, blocked_by))
    if task.id in ids:
        raise ClawsError(f"Task #{task.id} cannot wait on itself.")
    blockers = {task.id: ids}
    unread = list(ids)
    while unread:
        task_id = unread.pop()
        if task_id not in blockers and tasks.is_id(task_id):
            blockers[task_id] = tasks.task_file(team, task_id).get().blocked_by
            unread += blockers[task_id]
    try:
        graphlib.TopologicalSorter(blockers).prepare()
    except graphlib.CycleError as error:
        # graphlib lists each blocker before the task that waits on it.
        cycle = " → ".join(f"#{each}" for each in reversed(error.args[1]))
        raise ClawsError(f"That would make a cycle: {cycle}.") from None
    return ids


def _relink(board: Queue, task_id: str, before: Sequence[str], after: Sequence[str]) -> None:
    """Updates `blocks` on the blockers that the task has gained or lost."""
    for blocker_id in filter(tasks.is_id, set(before) ^ set(after)):
        if blocker := tasks.task_file(board.team, blocker_id).read():
            others = tuple(each for each in blocker.blocks if each != task_id)
            board.change(blocker, blocks=(*others, task_id) if blocker_id in after else others)


def _tell_owner(team: TeamFolder, actor: str, task: Task) -> None:
    if task.owner and task.owner != actor:
        mail.send_control(team, actor, task.owner, Kind.TASK_ASSIGNMENT, task_id=task.id, subject=task.subject)


def _tell_claimant(team: TeamFolder, actor: str, task: Task, what: str) -> None:
    if task.status is TaskState.IN_PROGRESS and task.owner and task.owner != actor:
        text = f"Your task #{task.id} {what}. ({shown_name(actor)} made the change.)"
        if agents.activity_file(team, task.owner).get().halted in (TurnEnd.FAILED, TurnEnd.INTERRUPTED):
            # Woken, it would only fail again, or take back the task that it was stopped from doing.
            mail.send_control(team, RUNTIME, task.owner, Kind.NOTE, text=text)
        else:
            mail.notify(team, task.owner, text)


def _report_update(team: TeamFolder, actor: str, before: Task, after: Task) -> None:
    """Records the change in the timeline, and tells the agents that it affects."""
    if (after.owner, after.status) == (before.owner, before.status):
        events.record(team, actor, EventKind.TASK_EDITED, f"edited task #{after.id}", task=after.id)
        if any(getattr(after, field) != getattr(before, field) for field in ("subject", "description", "blocked_by")):
            _tell_claimant(team, actor, before, "was edited. Read it again with TeamTaskList")
        return
    text = f"gave task #{after.id} to {after.owner}" if after.owner else f"released task #{after.id}"
    events.record(team, actor, EventKind.TASK_REASSIGNED, text, task=after.id, agent=after.owner)
    _tell_claimant(team, actor, before, "is no longer yours. Stop working on it, and commit what you have")
    _tell_owner(team, actor, after)
    if role_of(actor) is Role.TEAMMATE and before.status is TaskState.IN_PROGRESS and not after.owner:
        mail.notify(team, LEAD, f"{actor} gave task #{after.id} back unfinished, and will not claim it again unasked.")
