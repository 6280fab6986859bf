"""Running a shell command for an agent: its Bash calls, and the checks, set-up and hooks that concern it."""

import os
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from claws_tui.config.choices import Level
from claws_tui.config.definitions import load_definitions
from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.policy import paths
from claws_tui.repo import git
from claws_tui.shell import environment, processes, sandbox
from claws_tui.shell.runner import Command, Finished, Job
from claws_tui.shell.sandbox import Mount, Sight
from claws_tui.state.agents import Wanted, wish_file
from claws_tui.state.folder import TeamFolder
from claws_tui.state.runs import run_file
from claws_tui.team import classification, classified_files, confinement
from claws_tui.team.classified_files import Exposure
from claws_tui.team.ports import port_of
from claws_tui.team.settings import settings_for


@dataclass(frozen=True)
class Watch:
    """How the caller follows something slow: a way to cancel it, and a place for its output."""

    cancel: threading.Event | None = None
    on_output: Callable[[bytes], None] | None = None


UNWATCHED = Watch()


@dataclass(frozen=True)
class Terms:
    """How one command's confinement differs from the usual."""

    confined: bool = True
    # Only its temp folder is writable.
    read_only: bool = False
    also_writable: Sequence[Path] = ()
    # The agent chose the command and reads all of its output, so its taint rises to whatever the command can see.
    taints: bool = False


USUAL = Terms()


def folder_of(team: TeamFolder, name: str) -> Path:
    folder = team.path / "user" if name == USER else team.agent(name)
    folder.mkdir(0o700, exist_ok=True)
    return folder


def environment_of(team: TeamFolder, name: str) -> dict[str, str]:
    keys = [each.api_key_env for each in load_definitions(team.workspace)[0].values() if each.api_key_env]
    env = environment.without_credentials(settings_for(team).provider, keys)
    env = git.identity(team.workspace) | env
    return env | environment.agent_variables(team, name) | {"CLAWS_PORT": str(port_of(team, name))}


def is_confined(team: TeamFolder) -> bool:
    return sandbox.in_use(settings_for(team).sandbox) in (sandbox.BUBBLEWRAP, sandbox.LANDLOCK)


def unconfined(
    team: TeamFolder, name: str, argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float | None
) -> Command:
    folder = folder_of(team, name)
    return Command(argv, cwd, env, folder / "commands", folder / "output" / f"{os.urandom(4).hex()}.log", timeout)


def prepare(
    team: TeamFolder,
    name: str,
    command: str,
    cwd: Path,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    terms: Terms = USUAL,
) -> Command:
    """`command` as `name` would run it. Call `settle` once it has ended."""
    settings, temp = settings_for(team), confinement.make_temp_folder(team, name)
    variables = environment_of(team, name) | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(temp)) | dict(env or {})
    variables[environment.ORIGIN_VARIABLE] = str(team.agent(name))
    plain = unconfined(team, name, [shutil.which("bash") or "/bin/sh", "-c", command], cwd, variables, timeout)
    if not terms.confined:
        return plain
    if run_file(team, name).get().require_sandbox and not is_confined(team):
        raise ClawsError("You were started on condition that your commands are confined, and now they cannot be.")
    kind, exposure = sandbox.in_use(settings.sandbox), Exposure()
    mounts = [Mount(temp, Sight.WRITABLE)]
    if settings.classified_paths:
        exposure = _expose(team, name, sandbox.can_hide(kind), terms)
        classified_files.start_writing(team, plain.registry, exposure.level, cwd)
    if kind in (sandbox.BUBBLEWRAP, sandbox.LANDLOCK) and not terms.read_only:
        shared = confinement.shared_places(team, settings) if exposure.level is Level.PUBLIC else []
        mounts += [Mount(path, Sight.WRITABLE) for path in (*shared, *terms.also_writable)]
        mounts += confinement.workspace_mounts(team, cwd)
    if exposure.level is not Level.PUBLIC:
        variables |= confinement.private_caches(temp)
    if settings.classified_paths and sandbox.can_hide(kind):
        hiding = list(confinement.hiding_mounts(team, folder_of(team, name), exposure.hidden))
        hidden = [mount.path for mount in hiding if mount.sight is Sight.HIDDEN]
        # A mount below a hidden folder would bring that part of it back.
        mounts = [mount for mount in mounts if mount.path == temp or not paths.within(mount.path, hidden)] + hiding
    return replace(plain, argv=sandbox.wrap(kind, plain.argv, mounts, cwd), env=variables, level=exposure.level)


def _expose(team: TeamFolder, name: str, can_hide: bool, terms: Terms) -> Exposure:
    exposure = classified_files.exposure_of(team, name, can_hide)
    if terms.taints:
        classification.raise_taint(team, name, exposure.level, f"Since {exposure.cause}, running a command")
    return exposure


def settle(team: TeamFolder, name: str) -> None:
    """What the agent's commands have written takes their level."""
    classified_files.follow_moves(team)
    classified_files.finish_writing(team, (team.path / "user" if name == USER else team.agent(name)) / "commands")


def out_of_sight(team: TeamFolder, name: str, command: Command) -> Command:
    """An agent can read its own `output/`, so what is above its level is kept elsewhere."""
    if classification.may_see(team, name, command.level):
        return command
    return replace(command, output_file=folder_of(team, USER) / "output" / command.output_file.name)


def start(
    team: TeamFolder,
    name: str,
    command: str,
    cwd: Path,
    *,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    terms: Terms = USUAL,
) -> tuple[Job, Path]:
    """Start `command` as `name` would run it. Also returns the file that its whole output would go to."""
    prepared = out_of_sight(team, name, prepare(team, name, command, cwd, timeout, env, terms))
    return Job(prepared), prepared.output_file


def run(
    team: TeamFolder,
    name: str,
    command: str,
    cwd: Path,
    *,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    watch: Watch = UNWATCHED,
) -> Finished:
    """For a check or a set-up. If it could see more than `name` may, only its verdict comes back."""
    job, _ = start(team, name, command, cwd, timeout=timeout, env=env)
    finished = job.wait(watch.cancel, watch.on_output)
    settle(team, name)
    return replace(finished, output=classification.for_reader(team, name, finished.level, finished.output))


def end_all(team: TeamFolder, name: str) -> None:
    """End every command that `name` started, those in the background too."""
    processes.end_recorded_groups(team.agent(name) / "commands")
    if (team.agent(name) / "commands").is_dir():
        processes.end_marked(environment.ORIGIN_VARIABLE, str(team.agent(name)))
    settle(team, name)
    if wish_file(team, name).get().wanted is Wanted.STOPPED:
        shutil.rmtree(confinement.temp_folder(team, name), ignore_errors=True)
