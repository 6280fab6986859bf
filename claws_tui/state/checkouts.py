"""What is stored about checkouts and their environments.

Worktrees outlast teams, so most of it is the workspace's. It is here, and not in git's folder, since it decides the
variables and mounts of commands, and the sandbox keeps commands from writing here.
"""

from dataclasses import dataclass, field
from pathlib import Path

from claws_tui.state.folder import TeamFolder, make_private_folder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class Environment:
    """How one checkout was set up."""

    # The checkout's path at the time. An environment holds absolute paths, so it does not survive a move.
    path: str = ""
    # Stands for all that the set-up depended on. Empty while a set-up has not been seen through.
    fingerprint: str = ""
    # A stamp for each manifest, which shows without git that the set-up may be out of date.
    manifests: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    # To put first on PATH.
    program_folders: tuple[str, ...] = ()
    # The user's own installed dependencies, which commands in this checkout may not write to.
    protected: tuple[str, ...] = ()
    # The folders and files that claws itself put there, relative to the checkout.
    provided: tuple[str, ...] = ()
    copied: tuple[str, ...] = ()
    # Why the set-up failed, if it did.
    failure: str | None = None


@dataclass(frozen=True)
class FileStamps:
    """Files as they were at some moment. One whose stamp differs has changed since."""

    stamps: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class InstalledFor:
    """The manifests that went with the user's installed dependencies when claws first saw those."""

    stamp: str = ""
    dependency_digest: str = ""


@dataclass(frozen=True)
class Installations:
    # By ecosystem and folder.
    parts: dict[str, InstalledFor] = field(default_factory=dict)


def _folder(team: TeamFolder) -> Path:
    return team.workspace / ".thclaws" / "state" / "checkouts"


def prepare(team: TeamFolder) -> None:
    """Makes the folder of these files, out of `git status` even for a team whose own folder is elsewhere."""
    team.prepare()
    make_private_folder(team.workspace, _folder(team))


def protect(team: TeamFolder) -> None:
    """Keeps the folder of these files from `git clean`, if an earlier claws made it."""
    if _folder(team).is_dir():
        make_private_folder(team.workspace, _folder(team))


def environment_file(team: TeamFolder, checkout: Path) -> JsonFile[Environment]:
    return JsonFile(team, _folder(team) / f"{checkout.name}.environment.json", Environment, durable=False)


def set_up_files_file(team: TeamFolder, trial: Path) -> JsonFile[FileStamps]:
    """Returns the file that lists the untracked files that a trial checkout had once it was set up."""
    return JsonFile(team, _folder(team) / f"{trial.name}.files.json", FileStamps, durable=False)


def installations_file(team: TeamFolder) -> JsonFile[Installations]:
    return JsonFile(team, _folder(team) / "installations.json", Installations)


def artifacts_file(team: TeamFolder, name: str) -> JsonFile[FileStamps]:
    """Returns the file that lists what the set-up left in a teammate's worktree and git does not ignore."""
    return JsonFile(team, team.agent(name) / "litter.json", FileStamps, durable=False)


def first_commit_lock(team: TeamFolder) -> Path:
    """Returns the lock that is held while a workspace is given a repository and a first commit."""
    return team.path / "git.lock"
