"""Starts a team's supervisor: `python -m claws_tui.runtime WORKSPACE FOLDER KEY`.

The command exits with status 0 once the supervisor is running in the background. If the supervisor cannot start, the
status is 1 and the last line of output says why. With `--standby` it loads at once, and supervises only when it is
called: see `team/core/standby.py`.
"""

import contextlib
import os
import sys
import threading
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.errors import ClawsError, explain
from claws_tui.runtime.launchers import Launcher, choose_launcher
from claws_tui.runtime.supervisor import Supervisor
from claws_tui.shell import processes
from claws_tui.state import atomic_io, locations
from claws_tui.state.folder import TeamFolder
from claws_tui.team.core import standby

LOCK_TIMEOUT_SECONDS = 5


def _detach() -> int:
    """Forks, and returns a pipe in the child. The parent exits when a byte is written there, or the child ends."""
    reader, writer = os.pipe()
    if os.fork():
        os.close(writer)
        os._exit(0 if os.read(reader, 1) else 1)
    os.close(reader)
    return writer


def _load(launcher: Launcher) -> None:
    # The supervisor tries again, and reports what fails.
    with contextlib.suppress(Exception):
        launcher.prepare()


def _stand_by(team: TeamFolder, loader: threading.Thread) -> int:
    """Detaches, and loads until it is called. Returns the socket to answer on, or exits if that closes first."""
    if os.fork():
        os._exit(0)
    caller = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    loader.start()
    if not os.read(caller, 1):
        os._exit(0)
    # The folder may have been replaced since this process started in it.
    os.chdir(team.workspace)
    log = atomic_io.open_private(locations.supervisor_log(team), os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    return caller


def _supervise(team: TeamFolder, is_standby: bool) -> None:
    launcher = choose_launcher()
    loader = threading.Thread(target=_load, args=[launcher])
    caller = _stand_by(team, loader) if is_standby else _detach()
    path = locations.supervisor_lock(team)
    # A failed start gives up the lock before the caller hears of it, or the caller would take it for a supervisor.
    with contextlib.ExitStack() as starting:
        if not starting.enter_context(atomic_io.try_lock(path, LOCK_TIMEOUT_SECONDS)):
            raise ClawsError(f"Another process holds {path}.")
        processes.record(locations.supervisor_record(team), os.getpid())
        supervisor = Supervisor(team, launcher)
        lock = starting.pop_all()
    os.write(caller, standby.SIGNAL)
    os.close(caller)
    if is_standby:
        # Only a process with one thread may fork.
        loader.join()
    supervisor.run(release=lock.close)


def main() -> None:
    diagnostics.name_process("supervisor")
    workspace, folder, key, *flags = sys.argv[1:]
    try:
        _supervise(TeamFolder(Path(workspace), Path(folder), key or None), standby.FLAG in flags)
    except Exception as error:
        print(explain(error), file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


main()
