"""Two ways to start an agent's process."""

import contextlib
import gc
import os
import sys
import traceback
from pathlib import Path
from typing import NoReturn, Protocol

from claws_tui.errors import ClawsError
from claws_tui.shell import sandbox
from claws_tui.state import files
from claws_tui.state.folder import TeamFolder
from claws_tui.team import launching


class Launcher(Protocol):
    def prepare(self) -> None:
        """Do, once, whatever makes launches quick."""

    def launch(self, team: TeamFolder, name: str) -> int:
        """Start the agent as a child of this process, in a session of its own, and return its pid."""


def choose_launcher() -> Launcher:
    """Only on Linux is it safe to go on running after a fork."""
    usual = "fork" if sys.platform == "linux" else "fresh"
    return ForkLauncher() if os.environ.get("CLAWS_LAUNCHER", usual) == "fork" else FreshLauncher()


class FreshLauncher:
    def prepare(self) -> None:
        pass

    def launch(self, team: TeamFolder, name: str) -> int:
        argv = launching.python_command("claws_tui", "--team-agent", name, "--team-dir", str(team.path), "--supervised")
        log = (os.POSIX_SPAWN_OPEN, 1, str(team.log(name)), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        environment = os.environ | {"THCLAWS_PROJECT_ROOT": str(team.workspace)}
        return os.posix_spawn(argv[0], argv, environment, file_actions=[log, (os.POSIX_SPAWN_DUP2, 1, 2)], setsid=True)


class ForkLauncher:
    """The supervisor loads and warms everything once, and each agent is a fork that shares those pages."""

    def __init__(self) -> None:
        self._warm = False

    def prepare(self) -> None:
        if self._warm:
            return
        gc.disable()
        for module in _SHARED_MODULES:
            with contextlib.suppress(ImportError):
                __import__(module)
        from claws_tui.models.warm_up import warm_up

        warm_up()
        sandbox.available()
        # Frozen objects are never visited by the collector, whose bookkeeping would copy their pages into each child.
        gc.freeze()
        gc.enable()
        self._warm = True

    def launch(self, team: TeamFolder, name: str) -> int:
        self.prepare()
        return os.fork() or _become_agent(team, name)


_SHARED_MODULES = (
    "claws_tui.agent.process",
    "claws_tui.agent.loop",
    "claws_tui.repo.trees",
    "claws_tui.team.catching_up",
    "anyio._backends._asyncio",
    "concurrent.futures.thread",
    "encodings.idna",
    "git",
    "pathspec",
    "psutil",
    "tree_sitter",
    "tree_sitter_bash",
    "yaml",
)


def _become_agent(team: TeamFolder, name: str) -> NoReturn:
    status = 1
    try:
        os.setsid()
        log = files.open_private(team.log(name), os.O_WRONLY | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        with contextlib.suppress(OSError):
            Path("/proc/self/comm").write_text(f"claws:{name}"[:15])
        from claws_tui.agent.process import run_agent

        status = run_agent(team, name)
    except ClawsError as error:
        print(error, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
