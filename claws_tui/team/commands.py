"""Running a shell command for an agent: its Bash calls, and the checks, set-up and hooks that concern it."""

import os
import shutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from claws_tui.config.definitions import load_definitions
from claws_tui.config.names import USER
from claws_tui.shell import environment, processes
from claws_tui.shell.runner import Command, Finished, Job
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import roster_file
from claws_tui.state.runs import root_of
from claws_tui.team.settings import settings_for

FIRST_PORT = 4100
PORTS_EACH = 10


@dataclass(frozen=True)
class Watch:
    """How the caller follows something slow: a way to cancel it, and a place for its output."""

    cancel: threading.Event | None = None
    on_output: Callable[[bytes], None] | None = None


UNWATCHED = Watch()


def _folder(team: TeamFolder, name: str) -> Path:
    folder = team.path / "user" if name == USER else team.agent(name)
    folder.mkdir(0o700, exist_ok=True)
    return folder


def port_of(team: TeamFolder, name: str) -> int:
    names, member = roster_file(team).get().names, root_of(team, name)
    return FIRST_PORT + PORTS_EACH * (names.index(member) + 1 if member in names else 0)


def environment_of(team: TeamFolder, name: str) -> dict[str, str]:
    keys = [each.api_key_env for each in load_definitions(team.workspace)[0].values() if each.api_key_env]
    env = environment.without_credentials(settings_for(team).provider, keys)
    return env | environment.agent_variables(team, name) | {"CLAWS_PORT": str(port_of(team, name))}


def start(
    team: TeamFolder,
    name: str,
    command: str,
    cwd: Path,
    *,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[Job, Path]:
    """Start `command` as `name` would run it. Also returns the file that its whole output would go to."""
    folder = _folder(team, name)
    output_file = folder / "output" / f"{os.urandom(4).hex()}.log"
    argv = [shutil.which("bash") or "/bin/sh", "-c", command]
    variables = environment_of(team, name) | dict(env or {})
    return Job(Command(argv, cwd, variables, folder / "commands", output_file, timeout)), output_file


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
    job, _ = start(team, name, command, cwd, timeout=timeout, env=env)
    return job.wait(watch.cancel, watch.on_output)


def end_all(team: TeamFolder, name: str) -> None:
    """End every command that `name` started, those in the background too."""
    processes.end_recorded_groups(team.agent(name) / "commands")
