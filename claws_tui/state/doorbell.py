"""Wakes the process that waits on a team's files. Ring after the write; a ring that is lost costs one heartbeat.

A doorbell is a FIFO. On a file system that has none, such as WSL's /mnt/c, it is a datagram socket in Linux's abstract
namespace, whose random name is in a file beside the FIFO's place.
"""

import contextlib
import os
from pathlib import Path

from claws_tui.state import atomic_io
from claws_tui.state.folder import TeamFolder


def agent_bell(team: TeamFolder, name: str) -> Path:
    return team.agent(name) / "doorbell"


def supervisor_bell(team: TeamFolder) -> Path:
    return team.path / "supervisor.doorbell"


def ring(path: Path) -> None:
    """Wakes the listener at `path`, if there is one. Never blocks."""
    # With no listener the ring fails, and with a full buffer the listener has a ring waiting already.
    with contextlib.suppress(OSError):
        # Where there are no FIFOs, a failed mkfifo or another program's ring can leave a plain file at `path`.
        if path.is_fifo():
            _ring_fifo(path)
        else:
            _ring_socket(path)


def _ring_fifo(path: Path) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    try:
        os.write(descriptor, b"!")
    finally:
        os.close(descriptor)


def _ring_socket(path: Path) -> None:
    name = _socket_name_file(path).read_bytes()
    import socket  # Kept out of `claws status`.

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"!", socket.MSG_DONTWAIT, b"\0" + name)


def _socket_name_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.socket")


def _listen_on_socket(path: Path) -> int:
    import socket  # Kept out of `claws status`.

    name = f"claws-doorbell-{os.urandom(16).hex()}".encode()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(b"\0" + name)
        listener.setblocking(False)
        atomic_io.write_atomic(_socket_name_file(path), name, durable=False)
        return listener.detach()


class Doorbell:
    """The listening end of a doorbell. Only the holder of the matching life lock opens it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._remove_files()
        try:
            os.mkfifo(path, 0o600)
        except OSError:
            # File systems differ in the error that they give. Any other trouble with the folder recurs here.
            self._descriptor = _listen_on_socket(path)
        else:
            # Open for writing too, or the FIFO would read as closed whenever no writer has it.
            self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def fileno(self) -> int:
        return self._descriptor

    def drain(self) -> None:
        """Discards the rings that are waiting."""
        with contextlib.suppress(BlockingIOError):
            while os.read(self._descriptor, 65536):
                pass

    def close(self) -> None:
        self._remove_files()
        os.close(self._descriptor)

    def _remove_files(self) -> None:
        self._path.unlink(missing_ok=True)
        _socket_name_file(self._path).unlink(missing_ok=True)
