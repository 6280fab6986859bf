"""A task as it is shown, with all that is known of it."""

from dataclasses import dataclass

from claws_tui.state import serialization
from claws_tui.state.atomic_io import Json
from claws_tui.state.tasks import Task, TaskDetails, TaskState
from claws_tui.state.usage import Usage
from claws_tui.team.checks.failures import Failure
from claws_tui.team.tasks.standing import Standing, standing_of
from claws_tui.text import format_task_ids, one_line


@dataclass(frozen=True)
class TaskView:
    task: Task
    details: TaskDetails
    # Those of its blockers that are not completed yet.
    waiting_on: tuple[str, ...]
    usage: Usage
    # Its completed blockers that must be merged before anybody can start it.
    awaits_merge: tuple[str, ...] = ()
    # What was wrong with its owner's work when this was read.
    failure: Failure | None = None

    @property
    def standing(self) -> Standing:
        return standing_of(self.task, self.details, self.failure)

    def to_json(self) -> Json:
        shown = ("active_form", "note", "summary", "commit", "checked", "merged", "level")
        extras = {name: getattr(self.details, name) for name in shown}
        waits = {"waiting_on": list(self.waiting_on), "awaits_merge": list(self.awaits_merge)}
        return {**serialization.encode(self.task), **extras, **waits, **self.usage.to_json()}

    def __str__(self) -> str:
        task = self.task
        facts = [task.status.value]
        if task.owner:
            facts.append(f"reserved for {task.owner}" if task.status is TaskState.PENDING else task.owner)
        if self.waiting_on:
            facts.append(f"waits on {format_task_ids(self.waiting_on)}")
        if self.awaits_merge:
            facts.append(f"waits for {format_task_ids(self.awaits_merge)} to be merged")
        if self.standing is not Standing.OPEN:
            facts.append(self.standing.in_words)
        elif self.details.checked:
            facts.append("checked")
        # What an unmanaged agent changed is not known.
        if (
            task.status is TaskState.COMPLETED
            and self.details.commit is None
            and (self.details.claims or not task.owner)
        ):
            facts.append("no changes")
        if self.details.merged is not None:
            facts.append("merged" if self.details.merged else "not merged")
        return f"#{task.id} [{', '.join(facts)}] {one_line(task.subject, 200)}"
