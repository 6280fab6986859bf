"""Completing a task."""

from dataclasses import dataclass

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.state import doorbell, events, queue, tasks
from claws_tui.state.folder import TeamFolder
from claws_tui.state.tasks import Task, TaskState
from claws_tui.team import mail
from claws_tui.team.commands import UNWATCHED, Watch
from claws_tui.team.tasks import announce, find_task, hashes
from claws_tui.text import one_line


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
        raise ClawsError(f"Task #{task.id} is blocked by {hashes(blockers)}, which must be completed first.")
    if actor != USER and task.status is TaskState.PENDING:
        raise ClawsError(f"Task #{task.id} is not claimed. Claim it before completing it.")
    if actor not in (USER, task.owner):
        raise ClawsError(f"Task #{task.id} is claimed by {task.owner}; only they or the user can complete it.")


def complete(
    team: TeamFolder, actor: str, task_id: str, summary: str | None = None, watch: Watch = UNWATCHED
) -> Completion:
    actor = mail.find_agent(team, actor, USER)
    check_may_complete(team, actor, find_task(team, task_id))
    with queue.changing(team) as board:
        task = find_task(team, task_id)
        check_may_complete(team, actor, task)
        tasks.details_file(team, task.id).update(summary=summary)
        task = board.change(task, status=TaskState.COMPLETED)
    announce(team, board, task.blocks)
    if task.owner and task.owner != actor:
        doorbell.ring(doorbell.agent_bell(team, task.owner))
    events.record(team, actor, "task.completed", f"completed task #{task.id}: {one_line(task.subject)}")
    return Completion(task)
