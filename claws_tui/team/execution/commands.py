"""Runs a shell command for an agent: its Bash calls, and the checks, set-up and hooks that concern it."""

import contextlib
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from claws_tui.config.enums import Level
from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.policy import paths
from claws_tui.repo import git
from claws_tui.shell import environment, processes, sandbox
from claws_tui.shell.runner import Command, ExitReason, Finished, Job
from claws_tui.shell.sandbox import Mount, MountMode
from claws_tui.state import atomic_io, checkouts, locations
from claws_tui.state.agents import Target, desired_state_file
from claws_tui.state.checkouts import Environment
from claws_tui.state.folder import TeamFolder
from claws_tui.state.subagent_runs import run_file
from claws_tui.team.access import file_classification
from claws_tui.team.access.file_classification import Exposure
from claws_tui.team.core import classification, credentials
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution import sandbox_policy, secret_mounts
from claws_tui.team.execution.ports import port_of
from claws_tui.text import head_and_tail, one_line, plain

KEPT_CHARACTERS = 12_000
_LOCK_POLL_SECONDS = 0.05
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")

_BLOCKED = re.compile(r"Read-only file system|EROFS|Permission denied|EACCES|no new privileges|not write config file")


@dataclass(frozen=True)
class Progress:
    """How the caller follows something slow: a way to cancel it, and where its output and its waits are shown."""

    cancel: threading.Event | None = None
    on_output: Callable[[bytes], None] | None = None
    # Called with what is waited for, such as "another merge", and with None once the wait is over.
    on_wait: Callable[[str | None], None] | None = None

    @property
    def is_cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()

    def say(self, line: str) -> None:
        if self.on_output:
            self.on_output(f"{plain(line)}\n".encode(errors="replace"))

    @contextlib.contextmanager
    def holding_one_of(self, locks: Sequence[Path], waits_for: str) -> Iterator[int]:
        """Holds the first of `locks` that is free, and yields its position. Raises ClawsError if it is cancelled."""
        on_wait = self.on_wait or (lambda what: None)
        is_waiting = False
        while True:
            for position, path in enumerate(locks):
                with atomic_io.try_lock(path) as is_free:
                    if is_free:
                        if is_waiting:
                            on_wait(None)
                        yield position
                        return
            if not is_waiting:
                is_waiting = True
                on_wait(waits_for)
            if (self.cancel or threading.Event()).wait(_LOCK_POLL_SECONDS):
                raise ClawsError(f"Interrupted while waiting for {waits_for}.")


NO_PROGRESS = Progress()


@dataclass(frozen=True)
class SandboxOptions:
    """How one command's confinement differs from the usual."""

    confined: bool = True
    # Only its temp folder is writable.
    read_only: bool = False
    also_writable: Sequence[Path] = ()
    # The agent chose the command and reads all of its output, so its level rises to whatever the command can see.
    taints: bool = False
    # What it leaves running in the background is ended with it.
    ends_leftovers: bool = False


DEFAULT_SANDBOX = SandboxOptions()


def environment_of(team: TeamFolder, name: str) -> dict[str, str]:
    """Returns the variables for a program that an agent starts. They hold no key of a model."""
    keys = credentials.key_variables(team)
    variables = git.identity(team.workspace) | environment.without_credentials(settings_for(team), keys)
    return variables | environment.agent_variables(team, name) | {"CLAWS_PORT": str(port_of(team, name))}


def _environment_around(team: TeamFolder, cwd: Path) -> Environment:
    """Returns how the worktree that holds `cwd` was set up. The shared tree has the user's own environment."""
    top, _ = paths.split(team.workspace, cwd) or (team.workspace, "")
    return Environment() if top == team.workspace else checkouts.environment_file(team, top).get()


def checkout_variables(team: TeamFolder, cwd: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Returns `variables`, changed so that programs and imports resolve in the checkout that holds `cwd`."""
    own = _environment_around(team, cwd)
    result = {**variables, **own.variables}
    if not own.path:
        return result
    for name in (each for each in _SEARCH_PATHS if variables.get(each)):
        entries = variables[name].split(os.pathsep)
        moved = [_moved_to(Path(own.path), team.workspace, entry) for entry in entries]
        # A program that the checkout lacks, such as one that the user built, is still found where it was.
        result[name] = os.pathsep.join(
            dict.fromkeys([*own.program_folders, *moved, *entries] if name == "PATH" else moved)
        )
    return result


def _moved_to(checkout: Path, workspace: Path, entry: str) -> str:
    found = paths.split(workspace, Path(entry))
    return str(checkout / found[1]) if found else entry


def unconfined(
    team: TeamFolder, name: str, argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float | None
) -> Command:
    """Returns `argv` as a command outside the sandbox, on record as the agent's."""
    locations.make_actor_folder(team, name)
    output_file = locations.output_folder(team, name) / f"{os.urandom(4).hex()}.log"
    return Command(argv, cwd, env, locations.commands_folder(team, name), output_file, timeout)


def prepare(
    team: TeamFolder,
    name: str,
    command: str,
    cwd: Path,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    sandbox_options: SandboxOptions = DEFAULT_SANDBOX,
) -> Command:
    """Returns `command` as `name` would run it. Call `propagate_classification` once it has ended."""
    temp = sandbox_policy.make_temp_folder(team, name)
    variables = environment_of(team, name) | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(temp))
    # A hook of the user's runs outside the sandbox, so it must not find its programs where an agent can write.
    if sandbox_options.confined or sandbox_options.taints:
        variables = checkout_variables(team, cwd, variables)
    variables |= {**(env or {}), environment.ORIGIN_VARIABLE: str(team.agent(name))}
    bare = unconfined(team, name, [shutil.which("bash") or "/bin/sh", "-c", command], cwd, variables, timeout)
    return _confined(team, name, bare, temp, sandbox_options) if sandbox_options.confined else bare


def _confined(team: TeamFolder, name: str, bare: Command, temp: Path, sandbox_options: SandboxOptions) -> Command:
    if run_file(team, name).get().require_sandbox and not is_confined(team):
        raise ClawsError("You were started on condition that your commands are confined, and now they cannot be.")
    settings = settings_for(team)
    kind = sandbox.in_use(settings.sandbox)
    policy = sandbox_policy.policy_of(team, name, settings)
    variables = dict(bare.env)
    mounts = [Mount(temp, MountMode.WRITABLE)]
    exposure = Exposure()
    if settings.classified_paths:
        exposure = _expose(team, name, sandbox.can_hide(kind), sandbox_options)
        file_classification.start_writing(team, bare.registry, exposure.level, bare.cwd)
    if is_confined(team) and not sandbox_options.read_only:
        shared = sandbox_policy.shared_places(policy) if exposure.level is Level.PUBLIC else []
        mounts += [Mount(path, MountMode.WRITABLE) for path in (*shared, *sandbox_options.also_writable)]
        mounts += sandbox_policy.workspace_mounts(policy, bare.cwd)
        mounts += [
            Mount(paths.real(Path(each)), MountMode.READ_ONLY) for each in _environment_around(team, bare.cwd).protected
        ]
    if exposure.level is not Level.PUBLIC:
        variables |= sandbox_policy.private_caches(temp)
    if settings.classified_paths and sandbox.can_hide(kind):
        hiding = list(sandbox_policy.hiding_mounts(team, name, exposure.hidden))
        hidden = [mount.path for mount in hiding if mount.mode is MountMode.HIDDEN]
        # A mount below a hidden folder would bring that part of it back.
        mounts = [mount for mount in mounts if mount.path == temp or not paths.within(mount.path, hidden)] + hiding
    command = replace(bare, env=variables, level=exposure.level)
    if settings.is_strict:
        from claws_tui.team.execution import strict

        return strict.confine(team, name, settings, policy, command, mounts)
    if policy.secrets and sandbox.can_hide(kind):
        mounts = secret_mounts.add_to(mounts, team, name, policy)
    return replace(command, argv=sandbox.wrap(kind, bare.argv, mounts, bare.cwd))


def is_confined(team: TeamFolder) -> bool:
    return sandbox.in_use(settings_for(team).sandbox) in (sandbox.BUBBLEWRAP, sandbox.LANDLOCK)


def looks_blocked(team: TeamFolder, sandbox_options: SandboxOptions, output: str) -> bool:
    """Returns whether a failed command's output tells of a write that the sandbox may have refused."""
    return bool(_BLOCKED.search(output)) and sandbox_options.confined and is_confined(team)


def _expose(team: TeamFolder, name: str, can_hide: bool, sandbox_options: SandboxOptions) -> Exposure:
    exposure = file_classification.exposure_of(team, name, can_hide)
    if sandbox_options.taints:
        classification.raise_level(team, name, exposure.level, f"Since {exposure.cause}, running a command")
    return exposure


def propagate_classification(team: TeamFolder, name: str) -> None:
    """Gives the files that the agent's commands have written the classification level of those commands."""
    file_classification.follow_moves(team)
    file_classification.finish_writing(team, locations.commands_folder(team, name))


def hide_output_file(team: TeamFolder, name: str, command: Command) -> Command:
    """Moves the command's output file if it is above the agent's level, since an agent can read its own."""
    if classification.may_see(team, name, command.level):
        return command
    locations.make_actor_folder(team, USER)
    return replace(command, output_file=locations.output_folder(team, USER) / command.output_file.name)


def start(
    team: TeamFolder,
    name: str,
    command: str,
    cwd: Path,
    *,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    sandbox_options: SandboxOptions = DEFAULT_SANDBOX,
) -> tuple[Job, Path]:
    """Starts `command` as `name` would run it. Also returns the file that its whole output would go to."""
    prepared = hide_output_file(team, name, prepare(team, name, command, cwd, timeout, env, sandbox_options))
    return Job(prepared), prepared.output_file


def run(
    team: TeamFolder,
    name: str,
    command: str,
    cwd: Path,
    *,
    env: Mapping[str, str] | None = None,
    progress: Progress = NO_PROGRESS,
    sandbox_options: SandboxOptions = DEFAULT_SANDBOX,
) -> Finished:
    """Runs a check, a set-up or a commit hook to its end. Raises ClawsError if it is interrupted.

    If it could see more than `name` may, only its verdict comes back.
    """
    settings = settings_for(team)
    timeout = settings.verify_timeout_seconds
    job, _ = start(team, name, command, cwd, timeout=timeout, env=env, sandbox_options=sandbox_options)
    finished = job.wait(progress.cancel, progress.on_output)
    if sandbox_options.ends_leftovers and processes.group_exists(job.pid):
        processes.end_group(job.pid)
    propagate_classification(team, name)
    if finished.exit_reason is ExitReason.INTERRUPTED:
        raise ClawsError(f"`{one_line(command)}` was interrupted.")
    if settings.is_strict:
        from claws_tui.team.execution import host_access

        finished = replace(finished, output=finished.output + host_access.of(team, name).unattended.take_remarks())
    return replace(finished, output=classification.for_reader(team, name, finished.level, finished.output))


def output_of(finished: Finished) -> str:
    """Returns the output as a model or a report should have it: short, and with no color codes."""
    return head_and_tail(plain(finished.output).strip(), KEPT_CHARACTERS) or "(no output)"


def end_all(team: TeamFolder, name: str) -> None:
    """Ends every command that `name` started, those in the background too."""
    registry = locations.commands_folder(team, name)
    processes.end_recorded_groups(registry)
    if registry.is_dir():
        processes.end_marked(environment.ORIGIN_VARIABLE, str(team.agent(name)))
    # Only a process that has run a strict command has a network to close.
    if strict := sys.modules.get("claws_tui.team.execution.strict"):
        strict.close_network(team, name)
    propagate_classification(team, name)
    if desired_state_file(team, name).get().wanted is Target.STOPPED:
        shutil.rmtree(sandbox_policy.temp_folder(team, name), ignore_errors=True)
