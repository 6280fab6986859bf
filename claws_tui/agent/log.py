"""An agent's `output.log`. Every line carries its own colour, so a reader can start at any of them."""

import contextlib
import difflib
import os
import threading
from pathlib import Path

from claws_tui.config.names import USER, shown_name
from claws_tui.state import files, protocol
from claws_tui.state.inbox import Message
from claws_tui.text import head_and_tail, one_line, plain

GREEN, CYAN, DIM, YELLOW, RED, RESET = "\x1b[32m", "\x1b[36m", "\x1b[2m", "\x1b[33m", "\x1b[31m", "\x1b[0m"
DIFF_LINES = 8
MAIL_CHARACTERS = 8000


class Log:
    def __init__(self, path: Path, echo: bool = False) -> None:
        """With `echo`, everything also goes to standard output, for an agent that runs in the foreground."""
        self._descriptor = files.open_private(path, os.O_WRONLY | os.O_APPEND)
        self._echo = echo
        self._lock = threading.RLock()
        # The colour of the line that is being written, "" for a command's own output, None between lines.
        self._open: str | None = None

    def _write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            os.write(self._descriptor, data)
            if self._echo:
                os.write(1, plain(data.decode("utf-8", "replace")).encode())

    def end_line(self) -> None:
        with self._lock:
            if self._open is not None:
                self._write(f"{RESET}\n".encode())
            self._open = None

    def _stream(self, colour: str, text: str) -> None:
        with self._lock:
            if self._open != colour:
                self.end_line()
            pieces = []
            for position, piece in enumerate(plain(text).split("\n")):
                if position:
                    pieces.append("\n" if self._open is None else f"{RESET}\n")
                    self._open = None
                if piece:
                    pieces.append(piece if self._open else colour + piece)
                    self._open = colour
            self._write("".join(pieces).encode())

    def _lines(self, colour: str, text: str) -> None:
        with self._lock:
            self.end_line()
            self._stream(colour, text + "\n")

    def words(self, text: str) -> None:
        """A piece of the model's reply."""
        self._stream(GREEN, text)

    def thinking(self, text: str) -> None:
        self._stream(DIM, text)

    def mail(self, message: Message) -> None:
        label = "❯" if message.sender == USER else f"✉ {shown_name(message.sender)}:"
        self._lines(CYAN, f"{label} {head_and_tail(protocol.in_words(message), MAIL_CHARACTERS)}")

    def prompt(self, text: str) -> None:
        """Work or a reminder that the runtime gives the model."""
        self._lines(CYAN, f"❯ {head_and_tail(text, MAIL_CHARACTERS)}")

    def tool(self, headline: str) -> None:
        self._lines(DIM, f"▸ {headline}")

    def detail(self, text: str) -> None:
        self._lines(DIM, text)

    def problem(self, text: str) -> None:
        self._lines(YELLOW, text)

    def output(self, chunk: bytes) -> None:
        """A command's own bytes. Whoever shows the log makes them harmless."""
        with self._lock:
            if self._open:
                self.end_line()
            self._write(chunk)
            self._open = None if chunk.endswith(b"\n") else ""

    def diff(self, before: str, after: str) -> None:
        lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
        changes = [line for line in lines if line[0] in "+-"]
        added = sum(line[0] == "+" for line in changes)
        self.detail(f"  +{added} −{len(changes) - added}")
        for line in changes[:DIFF_LINES]:
            self._lines(GREEN if line[0] == "+" else RED, f"  {line[0]} {one_line(line[1:], 160)}")
