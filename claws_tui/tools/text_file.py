"""A source file as text, remembering how it was saved so that it can be written back the same way."""

import codecs
from dataclasses import dataclass

from claws_tui.errors import ClawsError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class TextFile:
    # With its own line endings.
    text: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def newline(self) -> str:
        return usual_newline(self.text) or "\n"

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ClawsError(
                f"The file is saved as {self.encoding}, which has no {error.object[error.start]!r}. Use an escape."
            ) from error


def decode(data: bytes) -> TextFile | None:
    """None for a binary file. Latin-1 is the last resort since it gives back every byte as it was."""
    mark, encoding = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))
    if not mark and b"\0" in data[:8192]:
        return None
    for candidate in (encoding,) if mark else (encoding, "cp1252", "latin-1"):
        try:
            return TextFile(data[len(mark) :].decode(candidate), candidate, mark)
        except UnicodeDecodeError:
            continue
    return None


def usual_newline(text: str) -> str | None:
    both = text.count("\r\n")
    counts = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def with_newlines(text: str, newline: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", newline)
