"""A source file as text, remembering how it was saved so that it can be written back the same way."""

from dataclasses import dataclass

from claws_tui.encoding import BYTE_ORDER_MARK, detect_encoding
from claws_tui.errors import ClawsError


@dataclass(frozen=True)
class TextFile:
    # With its own line endings.
    text: str = ""
    encoding: str = "utf-8"
    # The byte order mark, if the file has one.
    mark: str = ""

    @property
    def newline(self) -> str:
        return usual_newline(self.text) or "\n"

    def encode(self, text: str) -> bytes:
        """Returns `text` as this file would store it."""
        try:
            return (self.mark + text).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ClawsError(
                f"The file is saved as {self.encoding}, which has no {error.object[error.start]!r}. Use an escape."
            ) from error


def decode(data: bytes) -> TextFile | None:
    """Returns the file's text and how it was saved, or None for a binary file."""
    encoding = detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        # It only starts like UTF-16 or UTF-32.
        return None
    mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    if not mark and b"\0" in data[:8192]:
        return None
    return TextFile(text.removeprefix(mark), encoding, mark)


def usual_newline(text: str) -> str | None:
    """Returns the commonest line ending in `text`, or None if it has none."""
    both = text.count("\r\n")
    counts = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def with_newlines(text: str, newline: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", newline)
