"""A command in a real pseudo-terminal, and the screen that a person would see there."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import threading

import pyte

from tests.harness import PATIENCE, wait_for

# The keyboard protocol's switches, which pyte would print.
_KEYBOARD_MODES = re.compile(rb"\x1b\[[<>=?][0-9;]*[um]|\x1b\[\?[0-9]*\$p")


class Terminal:
    def __init__(self, command, cwd, size=(100, 30), env=None):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | (env or {}),
            pass_fds=[slave],
            preexec_fn=lambda: os.login_tty(slave),
        )
        os.close(slave)
        self.received = bytearray()
        self.arrived = threading.Condition()
        self._screen, self._shown = pyte.Screen(*size), 0
        self._stream = pyte.ByteStream(self._screen)
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.hang_up()

    def _read(self):
        with contextlib.suppress(OSError):
            while not self._closing.is_set():
                if select.select([self._master], [], [], 0.1)[0]:
                    data = os.read(self._master, 1 << 16)
                    with self.arrived:
                        self.received += data
                        self.arrived.notify_all()

    @property
    def text(self):
        new = bytes(self.received[self._shown :])
        self._shown += len(new)
        self._stream.feed(_KEYBOARD_MODES.sub(b"", new))
        return "\n".join(row.rstrip() for row in self._screen.display).rstrip()

    def type(self, keys):
        os.write(self._master, keys.encode())

    def see(self, *texts):
        try:
            wait_for(lambda: all(text in self.text for text in texts), texts)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.text}") from None

    def hang_up(self):
        """As a dropped connection does. Returns the command's exit status."""
        if not self._closing.is_set():
            self._closing.set()
            self._reader.join()
            os.close(self._master)
        return self.process.wait(PATIENCE)
