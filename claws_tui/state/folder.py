"""Where a team's files are."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.config.names import SUBAGENT_PREFIX, check_name, is_name
from claws_tui.errors import ClawsError
from claws_tui.state import atomic_io

FORMAT_VERSION = 1
WORKTREES = ".worktrees"
_BRANCH_PREFIX = "team/"
_IGNORE_ALL = b"*\n"
# The file that tells the marker of `_keep_from_git_clean` from a real repository.
_MARKER_NOTE = ".git/claws-marker"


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
        return _BRANCH_PREFIX + self._qualified(name)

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
        state = _state_root(self.workspace)
        top = state if self.path.is_relative_to(state) else self.path
        if self.is_prepared():
            # `git clean -x` removes this file.
            if top == state and not (top / ".gitignore").exists():
                self.protect()
            return
        was_empty = not atomic_io.names_in(top)
        for folder in (top, self.path, *(self.path / name for name in ("agents", "inboxes", "tasks", "subagents"))):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        if was_empty:
            _ignore_contents(top)
        self.protect()
        atomic_io.write_atomic(self.path / "format.json", atomic_io.dump({"version": FORMAT_VERSION}))

    def protect(self) -> None:
        """Keeps the team's folder from `git clean` and out of `git status`, unless it also holds the user's files."""
        if self.path.is_relative_to(_state_root(self.workspace)):
            make_private_folder(self.workspace, self.path)
        elif self.path.parent == self.workspace / ".thclaws" or _ignores_contents(self.path):
            _protect_outermost(self.workspace, self.path)


def worktree_branch(worktree: Path) -> str:
    """Returns the branch that goes with a teammate's worktree."""
    return _BRANCH_PREFIX + worktree.name


def make_private_folder(workspace: Path, path: Path) -> None:
    """Makes a folder in `.thclaws/state/` that only the user can read, and that git neither lists nor cleans."""
    state = _state_root(workspace)
    state.mkdir(0o700, parents=True, exist_ok=True)
    _ignore_contents(state)
    exclude_from_git(workspace, state)
    path.mkdir(0o700, parents=True, exist_ok=True)
    _keep_from_git_clean(path)


def protect_loose_files(workspace: Path) -> None:
    """Keeps the files that are directly in `.thclaws/state/` from `git clean` too."""
    if _state_root(workspace).is_dir():
        _protect_outermost(workspace, _state_root(workspace))


def _protect_outermost(workspace: Path, folder: Path) -> None:
    # Git reads no .gitignore inside a nested repository, so only a rule from outside can hide this one.
    if exclude_from_git(workspace, folder):
        _keep_from_git_clean(folder)


def _ignore_contents(folder: Path) -> None:
    if not (folder / ".gitignore").exists():
        atomic_io.write_atomic(folder / ".gitignore", _IGNORE_ALL)


def _ignores_contents(folder: Path) -> bool:
    return (folder / ".gitignore").is_file() and (folder / ".gitignore").read_bytes() == _IGNORE_ALL


def _keep_from_git_clean(folder: Path) -> None:
    """Gives the folder the least that git takes for a repository, which `git clean` and `git stash` pass over."""
    marker = folder / ".git"
    if (marker / "HEAD").exists() or marker.is_file():
        return
    for each in (marker, marker / "objects", marker / "refs"):
        each.mkdir(0o700, exist_ok=True)
    atomic_io.write_atomic(
        folder / _MARKER_NOTE, b"This keeps `git clean` from deleting claws' state.\n", durable=False
    )
    atomic_io.write_atomic(marker / "HEAD", b"ref: refs/heads/none\n")


def exclude_from_git(workspace: Path, folder: Path) -> bool:
    """Adds a folder of the workspace to its repository's info/exclude. Returns whether the rule is there."""
    if workspace not in folder.parents or "\n" in str(folder.relative_to(workspace)):
        return False
    rule = os.fsencode("/" + re.sub(r"([\\*?\[])", r"\\\1", str(folder.relative_to(workspace))) + "/")
    with diagnostics.log_and_continue("add a rule to git's info/exclude", OSError):
        repository = _shared_git_folder(workspace)
        if not (repository / "HEAD").exists():
            return False
        exclude = repository / "info" / "exclude"
        if not exclude.exists() or rule not in exclude.read_bytes().splitlines():
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(b"\n" + rule + b"\n")
        return True
    return False


def _shared_git_folder(workspace: Path) -> Path:
    folder = workspace / ".git"
    if folder.is_file():
        folder = workspace / os.fsdecode(folder.read_bytes().strip().removeprefix(b"gitdir: "))
    if (folder / "commondir").is_file():
        folder /= os.fsdecode((folder / "commondir").read_bytes().strip())
    return folder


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
        is_checkout = (folder / ".git").exists() and not (folder / _MARKER_NOTE).exists()
        if is_checkout or (_state_root(folder).is_dir() and folder != Path.home()):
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
