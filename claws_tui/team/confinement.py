"""What one agent's commands and file tools may touch."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from claws_tui.config.choices import Level
from claws_tui.config.files import user_folder
from claws_tui.config.settings import Settings
from claws_tui.errors import ClawsError
from claws_tui.policy import paths
from claws_tui.policy.paths import Reach
from claws_tui.repo import history
from claws_tui.shell.sandbox import Mount, Sight
from claws_tui.state import agents, files, transcript
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.state.taint import taint_of

# Under HOME, by the program that fills them. Folders of programs, such as ~/.cargo/bin, are left out on purpose.
_CACHES = {
    "sh": (".cache",),
    "npm": (".npm",),
    "pnpm": (".local/share/pnpm/store",),
    "yarn": (".yarn/berry",),
    "bun": (".bun/install/cache",),
    "cargo": (".cargo/registry", ".cargo/git"),
    "go": ("go/pkg",),
    "mvn": (".m2/repository",),
    "java": tuple(f".gradle/{name}" for name in ("caches", "wrapper", "daemon", "native", "notifications", ".tmp")),
    "dotnet": (".nuget/packages",),
}
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "GOCACHE", "GOMODCACHE")


def temp_folder(team: TeamFolder, name: str) -> Path:
    """Outside the workspace, so that tools do not take it for part of the project, and short enough for a socket."""
    return paths.temp_root() / hashlib.sha256(os.fsencode(team.agent(name))).hexdigest()[:12]


def make_temp_folder(team: TeamFolder, name: str) -> Path:
    folder = temp_folder(team, name)
    folder.parent.mkdir(0o700, exist_ok=True)
    if (found := folder.parent.lstat()).st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise ClawsError(f"{folder.parent} is not a folder of yours. Remove it, or set TMPDIR to another place.")
    folder.mkdir(0o700, exist_ok=True)
    return folder


def write_paths(team: TeamFolder, settings: Settings) -> list[Path]:
    written = (os.path.expandvars(os.path.expanduser(each)) for each in settings.sandbox_write_paths)
    return [paths.real(team.workspace / each) for each in written]


def reach_of(team: TeamFolder, name: str, settings: Settings) -> Reach:
    own = [team.agent(name) / "output", transcript.path_of(team, name)]
    folders = [base / "skills" for base in (Path.home() / ".claude", user_folder())]
    # A skill is often a link to where an installer keeps it.
    skills = [paths.real(each) for folder in folders for each in (folder, *folder.glob("*"))]
    classified, shared = bool(settings.classified_paths), write_paths(team, settings)
    # What is written outside the workspace cannot be marked.
    writable = [] if classified and taint_of(team, name) is not Level.PUBLIC else shared
    cwd, temp = agents.working_folder(team, name), temp_folder(team, name)
    return Reach(team.workspace, team.path, cwd, temp, writable, [*own, *skills, *shared], classified)


@functools.cache
def _caches(home: Path) -> list[Path]:
    """They are made here, since a command that may not write in HOME could not make its own."""
    folders = [home / each for program, names in _CACHES.items() if shutil.which(program) for each in names]
    folders += [Path(value) for name in _CACHE_VARIABLES if os.path.isabs(value := os.environ.get(name, ""))]
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    return [paths.real(folder) for folder in folders]


def shared_places(team: TeamFolder, settings: Settings) -> list[Path]:
    """Where commands may write outside the workspace, in sight of every other agent."""
    return [*_caches(Path.home()), *write_paths(team, settings)]


def private_caches(temp: Path) -> dict[str, str]:
    """For an agent whose writes others must not see."""
    return {name: str(temp / "cache" / name.lower()) for name in _CACHE_VARIABLES}


def workspace_mounts(team: TeamFolder, cwd: Path) -> Iterator[Mount]:
    """The workspace is writable, less claws' own files, other worktrees, and what git would run outside the box."""
    workspace = team.workspace
    top = (paths.split(workspace, paths.real(cwd)) or (workspace, ""))[0]
    (workspace / paths.STATE).mkdir(exist_ok=True)
    # Git's folder is a mount of its own so that it cannot be moved aside and replaced.
    repository = history.folders(workspace)
    closed = [workspace / paths.STATE, workspace / WORKTREES, team.path, user_folder()]
    closed += [link for link in {workspace / ".git", top / ".git"} if link.is_file()]
    for folder in repository[-1:]:
        (folder / "hooks").mkdir(exist_ok=True)
        closed += [folder / "hooks", folder / "config"]
    for folder in {*repository, *history.folders(top)}:
        closed += [folder / "config.worktree", folder / "commondir"]
    yield from (Mount(path, Sight.WRITABLE) for path in dict.fromkeys([workspace, top, *repository]))
    yield from (Mount(paths.real(path), Sight.READ_ONLY) for path in closed if path.exists())


def hiding_mounts(team: TeamFolder, own_folder: Path, hidden: Sequence[Path]) -> Iterator[Mount]:
    """Hide `hidden`, the teams' state and the other agents' temp folders."""
    state = [team.workspace / paths.STATE / name for name in ("state", "team")]
    state += [] if paths.within(team.path, state) else [team.path]
    yield from (Mount(paths.real(path), Sight.HIDDEN) for path in [*hidden, *state, paths.temp_root()])
    (own_folder / "output").mkdir(0o700, exist_ok=True)
    yield Mount(paths.real(own_folder / "output"), Sight.READ_ONLY)
    # `git add -A` would trip over what stands in for a hidden file, so git is told to ignore those.
    for exclude in (folder / "info" / "exclude" for folder in history.folders(team.workspace)[-1:] if hidden):
        exclude.parent.mkdir(exist_ok=True)
        exclude.touch()
        names = (found[1] for path in hidden if (found := paths.split(team.workspace, path)))
        rules = "".join("\n/" + re.sub(r"([^\w/])", r"\\\1", name) for name in names)
        files.write_atomic(own_folder / "exclude", exclude.read_bytes() + os.fsencode(rules), durable=False)
        yield Mount(exclude, Sight.READ_ONLY, own_folder / "exclude")
