"""How far a task's work can be trusted. Only `CHECKED` may be shown in green."""

from dataclasses import dataclass
from enum import StrEnum

from claws_tui.state.merge_results import MergeOutcome
from claws_tui.state.tasks import Task, TaskDetails, TaskState
from claws_tui.team.checks.failures import Failure


class Standing(StrEnum):
    OPEN = "open"
    CHECKED = "checked"
    UNCHECKED = "unchecked"
    CHECK_FAILED = "check failed"
    CONFLICT = "conflict"
    SENT_BACK = "sent back"
    REFUSED = "merge refused"

    @property
    def is_failure(self) -> bool:
        return self not in (Standing.OPEN, Standing.CHECKED, Standing.UNCHECKED)

    @property
    def in_words(self) -> str:
        """As a report or a list of tasks has it."""
        return self.value if self.is_failure or self is Standing.CHECKED else "not checked"


@dataclass(frozen=True)
class Tally:
    """How many tasks stand how."""

    checked: int
    unchecked: int
    failed: int
    total: int

    @property
    def done(self) -> int:
        return self.checked + self.unchecked


_OF_OUTCOME = {
    MergeOutcome.CHECK_FAILED: Standing.CHECK_FAILED,
    MergeOutcome.CONFLICT: Standing.CONFLICT,
    MergeOutcome.CHANGES_REQUESTED: Standing.SENT_BACK,
}


def standing_of(task: Task, details: TaskDetails, failure: Failure | None) -> Standing:
    """`failure` is that of the task's owner. One of its branch holds for each task that waits on the branch."""
    if failure and failure.task not in (None, task.id):
        failure = failure.of_branch
    if failure and failure.task is None and details.merged is not False:
        failure = None
    if failure and not failure.is_outdated:
        return _OF_OUTCOME.get(failure.outcome, Standing.REFUSED)
    if task.status is not TaskState.COMPLETED:
        return Standing.OPEN
    return Standing.CHECKED if details.checked and not failure else Standing.UNCHECKED
