"""Moves the files of a team that has ended to `archive/`."""

import time
from collections.abc import Sequence

from claws_tui.config.names import USER
from claws_tui.state import inbox, locations, task_index
from claws_tui.state.folder import TeamFolder

# What belongs to one team and not to the next. `_hwm` and the tasks' lock files stay, so ids are never reused.
_TEAM_FILES = ("config.json", "task-details", "task-usage", "queue.json", "clock.json", "git", "consent.id")
_SESSION_FILES = ("team.json", "usage.json", "mail.jsonl", "events.jsonl", "receipts", "subagents", "listed-runs")


def move_files(team: TeamFolder, names: Sequence[str], *, keep_session: bool) -> None:
    """Archives the tasks, the roster and these agents. `keep_session` leaves what a running lead goes on with."""
    archive = team.path / "archive" / f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**9:09}"
    with task_index.changing(team):
        paths = list(locations.tasks_folder(team).glob("*.json"))
        paths += [team.agent(name) for name in names]
        paths += [inbox.path_of(team, name) for name in names]
        paths += [team.path / name for name in _TEAM_FILES]
        if not keep_session:
            paths.append(inbox.path_of(team, USER))
            paths += [team.path / name for name in _SESSION_FILES]
        for path in paths:
            if path.exists():
                target = archive / path.relative_to(team.path)
                target.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.rename(target)
    task_index.drop_index(team)
    (team.path / "subagents").mkdir(0o700, exist_ok=True)
