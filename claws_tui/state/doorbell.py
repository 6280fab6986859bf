"""A FIFO that wakes its listener. Ring after the write; a ring that is lost costs one heartbeat."""

import contextlib
import os
from pathlib import Path

from claws_tui.state.folder import TeamFolder


def agent_bell(team: TeamFolder, name: str) -> Path:
    return team.agent(name) / "doorbell"


def supervisor_bell(team: TeamFolder) -> Path:
    return team.path / "supervisor.doorbell"


def ring(path: Path) -> None:
    # With no listener the open fails, and with a full pipe the listener has a ring waiting already.
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(descriptor, b"!")
        finally:
            os.close(descriptor)


class Doorbell:
    """The listening end. Only the holder of the matching life lock opens it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
        # Open for writing too, or the FIFO would read as closed whenever no writer has it.
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def fileno(self) -> int:
        return self._descriptor

    def drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self._descriptor, 65536)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self._descriptor)
