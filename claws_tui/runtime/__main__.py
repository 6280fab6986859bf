"""Starts a team's supervisor: `python -m claws_tui.runtime WORKSPACE FOLDER KEY`.

The command exits with status 0 once the supervisor is running in the background. If the supervisor cannot start, the
status is 1 and the last line of output says why.
"""

import contextlib
import os
import sys
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.errors import ClawsError, explain
from claws_tui.runtime.supervisor import Supervisor
from claws_tui.shell import processes
from claws_tui.state import atomic_io, locations
from claws_tui.state.folder import TeamFolder

LOCK_TIMEOUT_SECONDS = 5


def _detach() -> int:
    """Forks, and returns a pipe in the child. The parent exits when a byte is written there, or the child ends."""
    reader, writer = os.pipe()
    if os.fork():
        os.close(writer)
        os._exit(0 if os.read(reader, 1) else 1)
    os.close(reader)
    return writer


def _supervise(team: TeamFolder) -> None:
    ready_pipe = _detach()
    path = locations.supervisor_lock(team)
    lock = contextlib.ExitStack()
    if not lock.enter_context(atomic_io.try_lock(path, LOCK_TIMEOUT_SECONDS)):
        raise ClawsError(f"Another process holds {path}.")
    processes.record(locations.supervisor_record(team), os.getpid())
    supervisor = Supervisor(team)
    os.write(ready_pipe, b"!")
    os.close(ready_pipe)
    supervisor.run(release=lock.close)


def main() -> None:
    diagnostics.name_process("supervisor")
    workspace, folder, key = sys.argv[1:]
    try:
        _supervise(TeamFolder(Path(workspace), Path(folder), key or None))
    except Exception as error:
        print(explain(error), file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


main()
