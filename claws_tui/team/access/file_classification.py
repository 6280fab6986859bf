"""Classification of files: what an agent writes takes its level, and its commands see nothing above that level."""

import os
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from claws_tui.config.enums import Level
from claws_tui.policy import path_levels, paths
from claws_tui.policy.path_levels import Levels
from claws_tui.polling import wait_until
from claws_tui.repo import queries, worktree_backup
from claws_tui.shell import processes
from claws_tui.state.folder import TeamFolder, teams_in
from claws_tui.state.levels import FileLevels, Writer, file_levels_file, level_of_agent
from claws_tui.team.core import classification, supervision
from claws_tui.team.core.classification import highest
from claws_tui.team.core.settings import settings_for

# Each hidden path is a mount, and bubblewrap takes only so many.
MAX_HIDDEN = 500
# File times come from a clock that lags the exact one by up to a tick.
_TICK_SECONDS = 0.011
_LINGER_SECONDS = 0.25
# For each workspace, what was classified when this process last started a command, by its identity.
_seen: dict[Path, dict[tuple[int, int], tuple[Path, Level]]] = {}


@dataclass(frozen=True)
class Exposure:
    """What one agent's command could read."""

    level: Level = Level.PUBLIC
    # Why that is above the agent's own level, if it is.
    cause: str = ""
    hidden: list[Path] = field(default_factory=list)


def levels_in(team: TeamFolder, marks: FileLevels | None = None) -> Levels:
    globs = settings_for(team).classified_paths
    kept = paths.real(worktree_backup.top(team.workspace))
    return Levels(team.workspace, globs, marks or file_levels_file(team).get(), kept)


def level_of(team: TeamFolder, path: Path) -> Level:
    return levels_in(team).of(paths.real(path)) if classification.is_on(team) else Level.PUBLIC


def admit_external_agent(team: TeamFolder, name: str) -> None:
    """Raises an external agent to the workspace's highest level, since it can read any file without asking."""
    level = highest(*settings_for(team).classified_paths.values())
    if level is not Level.PUBLIC:
        level = highest(level, *file_levels_file(team).get().paths.values())
        classification.raise_level(team, name, level, "Nothing can be hidden from an external agent, and the workspace")


def admit_definition(team: TeamFolder, name: str, path: Path | None) -> None:
    """Raises `name` to the level of its definition's file, whose text it is given."""
    if path:
        classification.raise_level(team, name, level_of(team, path), f"The definition {path}")


def _with_marks(marks: FileLevels, names: list[str], level: Level) -> FileLevels:
    return replace(marks, paths=marks.paths | {name: highest(level, marks.paths.get(name, level)) for name in names})


def mark(team: TeamFolder, name: str, path: Path) -> None:
    """Gives `path` the level of `name`. Call it before `name` writes the file."""
    level = level_of_agent(team, name)
    found = paths.split(team.workspace, path)
    if level is not Level.PUBLIC and found and classification.is_on(team):
        file = file_levels_file(team)
        with file.lock():
            file.write(_with_marks(file.get(), [found[1]], level))


def start_writing(team: TeamFolder, registry: Path, level: Level, cwd: Path) -> None:
    """Records a writer before its command, which can see `level`, starts. A crash then loses no mark."""
    if level is Level.PUBLIC:
        return
    top = (paths.split(team.workspace, cwd) or [team.workspace])[0]
    worktree = None if top == team.workspace else str(Path(top).relative_to(team.workspace))
    file = file_levels_file(team)
    with file.lock():
        marks = _caught_up(team, file.get())
        # Whatever was written just now, by anyone, must be older than the command.
        time.sleep(_TICK_SECONDS)
        writer = Writer(level, time.time() - _TICK_SECONDS, worktree)
        if earlier := marks.writers.get(str(registry)):
            writer = replace(writer, level=highest(level, earlier.level), since=earlier.since)
        file.write(replace(marks, writers=marks.writers | {str(registry): writer}))


def finish_writing(team: TeamFolder, registry: Path) -> None:
    """Marks what a command wrote, once it has ended.

    The writer stays on record while any other of its commands runs.
    """
    file = file_levels_file(team)
    if str(registry) not in file.get().writers:
        return
    # bubblewrap's own first process outlasts the command by a moment.
    wait_until(lambda: not processes.has_live_group(registry), _LINGER_SECONDS)
    with file.lock():
        is_done = not processes.has_live_group(registry)
        marks = _caught_up(team, file.get())
        writers = {key: each for key, each in marks.writers.items() if key != str(registry) or not is_done}
        file.write(replace(marks, writers=writers))


def follow_moves(team: TeamFolder) -> None:
    """Marks the classified files that a command moved. Renaming a folder can take its files from under their globs."""
    gone = {key: level for key, (path, level) in _seen.get(team.workspace, {}).items() if not os.path.lexists(path)}
    if not gone:
        return
    for top in path_levels.checkouts(team.workspace):
        for name in path_levels.names_under(top):
            if (key := path_levels.identity_of(top / name)) and key in gone:
                file = file_levels_file(team)
                with file.lock():
                    file.write(_with_marks(file.get(), [name], gone[key]))


def _caught_up(team: TeamFolder, marks: FileLevels) -> FileLevels:
    """Returns `marks` with all that the running commands have written so far."""
    for writer in marks.writers.values():
        for top in path_levels.writable_checkouts(team.workspace, writer):
            marks = _with_marks(marks, path_levels.changed_since(top, writer.since)[0], writer.level)
        if any(path_levels.git_changed_since(folder, writer.since) for folder in queries.folders(team.workspace)):
            marks = _with_marks(marks, [path_levels.GIT], writer.level)
    return marks


def exposure_of(team: TeamFolder, name: str, can_hide: bool) -> Exposure:
    """Returns the level that a command of `name` would run at, and the paths to hide from it."""
    known = levels_in(team, _caught_up(team, file_levels_file(team).get()))
    own_level = level_of_agent(team, name)
    committed = queries.paths_ever_committed(team.workspace) if queries.folders(team.workspace) else frozenset()
    level = highest(own_level, *{known.of_name(each) for each in (path_levels.GIT, *committed)})
    classified = known.above(Level.PUBLIC)
    _seen[team.workspace] = {
        key: (path, own) for path, own in classified.items() if (key := path_levels.identity_of(path))
    }
    above = {path: own for path, own in classified.items() if own.rank > level.rank}
    hidden = [path for path in above if not any(parent in above for parent in path.parents)]
    if can_hide and len(hidden) <= MAX_HIDDEN:
        return Exposure(level, "git's history holds classified content", hidden)
    # The teams' own files are open to the command too.
    agent_levels = [
        level_of_agent(each, agent) for each in teams_in(team.workspace) for agent in supervision.all_agent_names(each)
    ]
    return Exposure(
        highest(level, *above.values(), *agent_levels), "classified files cannot be hidden from commands here"
    )
