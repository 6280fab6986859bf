"""Starts a team's supervisor: `python -m claws_tui.runtime WORKSPACE FOLDER KEY`. Returns once it holds its lock."""

import os
import sys
from pathlib import Path

import filelock

from claws_tui.shell import processes
from claws_tui.state import locations
from claws_tui.state.folder import TeamFolder


def main() -> None:
    workspace, folder, key = sys.argv[1:]
    team = TeamFolder(Path(workspace), Path(folder), key or None)
    ready, tell_ready = os.pipe()
    if os.fork():
        os.close(tell_ready)
        os._exit(0 if os.read(ready, 1) else 1)
    os.close(ready)
    lock = filelock.FileLock(locations.supervisor_lock(team), mode=0o600)
    lock.acquire(5, poll_interval=0.002)
    processes.record(locations.supervisor_record(team), os.getpid())
    os.write(tell_ready, b"!")
    os.close(tell_ready)

    from claws_tui.runtime.supervisor import Supervisor

    Supervisor(team).run(release=lock.release)
    os._exit(0)


main()
