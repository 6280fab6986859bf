"""The file behind `diagnostics`: private to its owner, bounded in size, and free of secrets."""

import contextlib
import io
import logging
import logging.handlers
import os
import re
from pathlib import Path

from claws_tui.redaction import without_secrets
from claws_tui.text import head_and_tail, plain

MAX_BYTES = 500_000
MAX_FILES = 100
MAX_RECORD_CHARACTERS = 20_000
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 6


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for name, value in os.environ.items():
            if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, "[redacted]")
        return head_and_tail(plain(without_secrets(text)), MAX_RECORD_CHARACTERS)


class _PrivateFileHandler(logging.handlers.RotatingFileHandler):
    def _open(self) -> io.TextIOWrapper:
        folder = Path(self.baseFilename).parent
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _remove_old_logs(folder)
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return open(descriptor, "a", encoding="utf-8", errors="replace")

    def handleError(self, record: logging.LogRecord) -> None:
        """Drops a record that cannot be written. The default prints it, which would draw over the workstation."""


def _remove_old_logs(folder: Path) -> None:
    # Each name starts with the time.
    for path in sorted(folder.glob("*.log*"), reverse=True)[MAX_FILES - 1 :]:
        with contextlib.suppress(FileNotFoundError):
            path.unlink()


def open_logger(path: Path) -> logging.Logger:
    """Returns a logger that writes only to `path`, and keeps one older file beside it."""
    handler = _PrivateFileHandler(path, maxBytes=MAX_BYTES, backupCount=1, delay=True)
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.Logger("claws")
    logger.addHandler(handler)
    return logger
