"""Getting a task's claimant the code that the task depends on."""

from claws_tui.state.folder import TeamFolder
from claws_tui.state.tasks import Task


def obstacle(team: TeamFolder, name: str, task: Task) -> str | None:
    """Why `name` cannot start this ready task yet. It is asked under the queue's lock, so it must be quick."""
    return None


def prepare(team: TeamFolder, name: str, task: Task) -> str | None:
    """Bring the claimant's worktree up to date, and say what it must know of that. Safe to repeat."""
    return None
