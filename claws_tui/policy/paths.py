"""Where in a workspace a path is, and where the file tools may go."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.state.folder import WORKTREES

STATE = ".thclaws"
_OFF_LIMITS = {
    STATE: "holds claws' own settings and state. Use the team tools, or ask the user to change it",
    ".git": "is git's own folder. Use git commands",
}


def real(path: Path) -> Path:
    """With every link followed, a dangling one too."""
    return Path(os.path.realpath(path))


def resolve(cwd: Path, written: str) -> Path:
    """A relative path is taken from the agent's working folder, which for most teammates is their worktree."""
    if not written.strip() or "\0" in written:
        raise ClawsError("The path is empty or holds a NUL. Give a file's path.")
    return real(cwd / os.path.expanduser(written))


def split(workspace: Path, path: Path) -> tuple[Path, str] | None:
    """The top of the checkout that holds `path`, and the path from there. None outside the workspace."""
    if not path.is_relative_to(workspace):
        return None
    parts = path.relative_to(workspace).parts
    depth = 2 if parts[:1] == (WORKTREES,) else 0
    return workspace.joinpath(*parts[:depth]), "/".join(parts[depth:])


def within(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def temp_root() -> Path:
    import tempfile

    return real(Path(tempfile.gettempdir())) / f"claws-{os.getuid()}"


@dataclass(frozen=True)
class Reach:
    """Where one agent's file tools may go. Every path here and in the checks is a real one."""

    workspace: Path
    team_folder: Path
    cwd: Path
    temp: Path
    # Outside the workspace, apart from its temp folder.
    writable: Sequence[Path]
    # Its own saved output and transcript, the user's skills, and `bash.sandbox_write_paths`.
    readable: Sequence[Path]
    # Where anything is classified, other agents' mail and transcripts are.
    state_is_hidden: bool

    @property
    def worktree(self) -> Path | None:
        found = split(self.workspace, self.cwd)
        return found[0] if found and found[0] != self.workspace else None

    def is_state(self, path: Path) -> bool:
        return within(path, [self.team_folder, *(self.workspace / STATE / name for name in ("state", "team"))])

    def check_read(self, path: Path, written: str) -> None:
        if (
            self.state_is_hidden
            and self.is_state(path)
            and not within(path, list(filter(self.is_state, self.readable)))
        ):
            raise ClawsError(f"{path} is the team's state, which is closed where paths are classified. Use the tools.")
        if not within(path, [self.workspace, self.temp, *self.readable]):
            raise self._outside(path, written)

    def check_write(self, path: Path, written: str) -> None:
        if (found := split(self.workspace, path)) is None:
            if within(path, [self.temp, *self.writable]) and not self.is_state(path):
                return
            raise self._outside(path, written)
        top, inner = found
        for part in [*inner.lower().split("/"), *([STATE] if self.is_state(path) else [])]:
            if part in _OFF_LIMITS:
                raise ClawsError(f"{path} cannot be written: {part}/ {_OFF_LIMITS[part]}.")
        self.check_command_write(path)
        if self.worktree not in (None, top) and not written.startswith(("/", "~")):
            raise ClawsError(
                f"'{written}' leads out of your worktree {self.worktree}. Stay inside it, or, if you do mean the "
                "shared tree, give the absolute path."
            )

    def may_write(self, path: Path) -> bool:
        try:
            self.check_write(path, str(path))
        except ClawsError:
            return False
        return True

    def check_command_write(self, path: Path) -> None:
        """What bubblewrap keeps read-only inside the workspace."""
        top, inner = split(self.workspace, path) or (self.workspace, "")
        if self.is_state(path) or re.match(rf"(?:\{STATE}|\.git/hooks|\.git/config)(?:/|$)", inner):
            raise ClawsError(
                f"{path} cannot be written: claws' files and git's hooks and config are the user's to change."
            )
        if top not in (self.workspace, self.worktree):
            raise ClawsError(f"{path} is in another member's worktree. Ask its owner for the change with SendMessage.")

    def _outside(self, path: Path, written: str) -> ClawsError:
        way = "" if str(path) == written else f" leads to {path}, which"
        return ClawsError(
            f"'{written}'{way} is outside the workspace {self.workspace}. Keep to the workspace; "
            f"scratch files go in {self.temp}."
        )
