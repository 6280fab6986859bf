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
    # The goal's target when the teammate got its branch. A version 1 team's goal takes its target from this.
    target: str | None = None


def marks_file(team: TeamFolder, name: str) -> JsonFile[BranchMarks]:
    return JsonFile(team, team.agent(name) / "marks.json", BranchMarks, durable=False)
