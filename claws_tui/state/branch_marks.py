"""Commits that mark where a teammate's tasks begin and end on its branch."""

from dataclasses import dataclass

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class BranchMarks:
    """Points on a teammate's branch, which tell one task's commits from another's."""

    task: str | None = None
    # Its HEAD when it started that task, and when it last completed one.
    started: str | None = None
    completed: str | None = None
    # The branch that it was started from or last merged into, which is the only one that autoMerge moves.
    target: str | None = None


def marks_file(team: TeamFolder, name: str) -> JsonFile[BranchMarks]:
    return JsonFile(team, team.agent(name) / "marks.json", BranchMarks, durable=False)
