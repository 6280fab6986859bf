"""Detects that a log was truncated or replaced, as opposed to having grown."""

from pathlib import Path

from claws_tui.terminal.pages import read_bytes

_SAMPLE_BYTES = 64


class RotationDetector:
    def __init__(self, path: Path) -> None:
        self._path = path
        # The inode, the size, and the first and last bytes at the last call.
        self._seen: tuple[int, int, bytes] = (0, 0, b"")
        self.was_replaced()

    def was_replaced(self) -> bool:
        """Returns whether, since the last call, the file has changed in any way but growing."""
        inode, size, sample = self._seen
        try:
            now = self._path.stat()
        except OSError:
            self._seen = (0, 0, b"")
            return size > 0
        self._seen = (now.st_ino, now.st_size, self._sample(now.st_size))
        return size > 0 and (now.st_ino != inode or now.st_size < size or self._sample(size) != sample)

    def _sample(self, size: int) -> bytes:
        length = min(size, _SAMPLE_BYTES)
        return read_bytes(self._path, 0, length) + read_bytes(self._path, size - length, length)
