"""Where a team's files are."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from claws_tui.config.names import SUBAGENT_PREFIX, check_name, is_name
from claws_tui.errors import ClawsError
from claws_tui.state import atomic_io

FORMAT_VERSION = 1
WORKTREES = ".worktrees"


@dataclass(frozen=True)
class TeamFolder:
    """A team's state folder, and the workspace that the team works in."""

    workspace: Path
    path: Path
    # The name given with --team; None for the workspace's default team.
    key: str | None = None

    def agent(self, name: str) -> Path:
        """Returns the folder of an agent or a sub-agent."""
        if name.startswith(SUBAGENT_PREFIX):
            return self.path.joinpath("subagents", name.removeprefix(SUBAGENT_PREFIX))
        return self.path.joinpath("agents", name)

    def log(self, name: str) -> Path:
        return self.agent(name) / "output.log"

    def worktree(self, name: str) -> Path:
        return self.workspace / WORKTREES / self._qualified(name)

    def branch(self, name: str) -> str:
        return f"team/{self._qualified(name)}"

    def _qualified(self, name: str) -> str:
        return f"{self.key}.{name}" if self.key else name

    def is_prepared(self) -> bool:
        return (self.path / "format.json").exists()

    def has_team_files(self) -> bool:
        """Returns whether the folder holds a team, ours or thClaws', and not something else."""
        return any((self.path / name).exists() for name in ("format.json", "inboxes", "tasks", "agents"))

    def check_format(self) -> None:
        """Refuses a folder that a newer claws wrote. A missing or unreadable version counts as the current one."""
        try:
            version = json.loads((self.path / "format.json").read_bytes())["version"]
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ClawsError(
                f"{self.path} was written by a newer claws (format {version}; this one reads {FORMAT_VERSION}). "
                "Upgrade claws to open it."
            )

    def prepare(self) -> None:
        """Makes the folder, private and out of `git status`. Everything that writes calls this first."""
        if self.is_prepared():
            return
        state = _state_root(self.workspace)
        top = state if self.path.is_relative_to(state) else self.path
        was_empty = not atomic_io.names_in(top)
        for folder in (top, self.path, *(self.path / name for name in ("agents", "inboxes", "tasks", "subagents"))):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        if (top == state or was_empty) and not (top / ".gitignore").exists():
            atomic_io.write_atomic(top / ".gitignore", b"*\n")
        atomic_io.write_atomic(self.path / "format.json", atomic_io.dump({"version": FORMAT_VERSION}))


def _state_root(workspace: Path) -> Path:
    return workspace / ".thclaws" / "state"


def find_workspace(start: Path) -> Path:
    """Returns the top of the repository around `start`, or `start` itself.

    A teammate's worktree belongs to the workspace that it is in.
    """
    start = start.resolve()
    if not start.is_dir():
        raise ClawsError(f"{start} is not a folder.")
    for folder in (start, *start.parents):
        if folder.parent.name == WORKTREES and _state_root(folder.parent.parent).is_dir():
            return folder.parent.parent
        if (folder / ".git").exists() or (_state_root(folder).is_dir() and folder != Path.home()):
            return folder
    return start


def team_in(workspace: Path, key: str | None = None) -> TeamFolder:
    """Returns the workspace's team called `key`, or its default team."""
    if key is not None:
        return TeamFolder(workspace, _state_root(workspace) / "teams" / check_name(key, "team name"), key)
    current = _state_root(workspace) / "team"
    older = workspace / ".thclaws" / "team"
    return TeamFolder(workspace, older if older.is_dir() and not current.is_dir() else current)


def team_at(path: Path, fallback: Path) -> TeamFolder:
    """Returns the team whose state is in `path`.

    If that is not one of the usual places in a workspace, the workspace is found from `fallback`.
    """
    path = path.resolve()
    if path.exists() and not path.is_dir():
        raise ClawsError(f"{path} is not a folder.")
    for depth, parts in enumerate([(".thclaws",), (".thclaws", "state"), (".thclaws", "state", "teams")], 1):
        if path.parts[-depth - 1 : -1] == parts:
            return TeamFolder(path.parents[depth], path, path.name if depth == 3 else None)
    return TeamFolder(find_workspace(Path(os.environ.get("THCLAWS_PROJECT_ROOT") or fallback)), path)


def teams_in(workspace: Path) -> list[TeamFolder]:
    """Returns the workspace's teams that exist, the default one first."""
    keys = sorted(filter(is_name, atomic_io.names_in(_state_root(workspace) / "teams")))
    teams = (team_in(workspace, key) for key in (None, *keys))
    return [team for team in teams if team.path.is_dir()]
