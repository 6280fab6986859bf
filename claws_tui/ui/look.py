"""Themes, colours and stylesheets, and putting a line together from text that is never read as markup."""

import zlib
from pathlib import Path

from textual.content import Content
from textual.theme import Theme

from claws_tui.text import one_line, plain

MUTED = "$muted"
GOOD = "$success"
BAD = "$error"
WARN = "$warning"
ACCENT = "$primary"
KEY = "bold $primary"

# On a dark background, and on a light one. Backgrounds are nearly grey, so that they stay apart in the 256 colours that
# are usual over ssh.
_SHADES = {
    "muted": ("#8790a3", "#666e7e"),
    "line": ("#434957", "#bdc2cb"),
    "cursor-row": ("#353a46", "#d9e2f5"),
    "agent-cyan": ("#6cc9d8", "#0b7285"),
    "agent-magenta": ("#d893dd", "#a0309f"),
    "agent-green": ("#9ccb80", "#37761d"),
    "agent-yellow": ("#dcc580", "#7d6400"),
    "agent-blue": ("#8fb2f5", "#2a5bc0"),
    "agent-orange": ("#eea672", "#ad4e0c"),
    "agent-purple": ("#b4a0f2", "#6741c9"),
    "agent-pink": ("#f09cb8", "#b82c64"),
    "agent-red": ("#ec8c8c", "#b83232"),
}
_AGENT_COLOURS = [name.removeprefix("agent-") for name in _SHADES if name.startswith("agent-")]


def shades(dark: bool) -> dict[str, str]:
    """Our own theme variables, which Textual's themes need too."""
    return {name: pair[0 if dark else 1] for name, pair in _SHADES.items()}


THEMES = (
    Theme(
        "dark", primary="#7aa2f7", secondary="#6cc9d8", accent="#7aa2f7", warning="#e5b567", error="#f0787f",
        success="#8fc97a", foreground="#d5dae5", background="#17191e", surface="#1f2228", panel="#292c35",
    ),
    Theme(
        "light", primary="#2a5bd7", secondary="#0b7285", accent="#2a5bd7", warning="#9a5b00", error="#c22f3a",
        success="#2b7a33", foreground="#252a34", background="#fafaf8", surface="#f0f1f3", panel="#e3e5e9", dark=False,
    ),
)  # fmt: skip


def stylesheet(name: str) -> Path:
    """A wheel has the stylesheets inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "styles" if (package / "styles").is_dir() else package.parent / "styles"
    return folder / f"{name}.tcss"


def agent_colour(name: str, chosen: str | None) -> str:
    known = chosen if chosen in _AGENT_COLOURS else _AGENT_COLOURS[zlib.crc32(ascii(name).encode()) % 8]
    return f"$agent-{known}"


def words(text: str, style: str = "", limit: int = 400) -> Content:
    """Anyone's text, on one line."""
    return Content.styled(one_line(text, limit), style)


def prose(text: str, style: str = "") -> Content:
    """Anyone's text, with its line breaks."""
    return Content.styled(plain(text).expandtabs(4), style)


def joined(*parts: Content | str | None, gap: str = " ") -> Content:
    return Content.styled(gap, MUTED).join(part for part in parts if part)


def fitted(text: Content, width: int) -> Content:
    """Exactly `width` cells."""
    return text.truncate(width, ellipsis=True, pad=True) if width > 0 else Content()


def spread(left: Content, right: Content, width: int) -> Content:
    """`right` against the far edge, and as much of `left` as there is room for."""
    if not right:
        return fitted(left, width)
    right = right.truncate(max(1, width * 2 // 3), ellipsis=True)
    return Content.assemble(fitted(left, width - right.cell_length - 1), " ", right)


def bar(done: float, total: float, width: int) -> Content:
    full = min(width, int(width * done / total)) if total else 0
    return Content.assemble(("━" * full, GOOD), ("─" * (width - full), "$line"))


def facts(*pairs: tuple[str, Content | str | None]) -> Content:
    """A line for each fact that has a value."""
    known = [(name, words(value) if isinstance(value, str) else value) for name, value in pairs if value]
    width = max((len(name) for name, _ in known), default=0) + 2
    return Content("\n").join(Content.assemble((name.ljust(width), MUTED), value) for name, value in known)


def request_text(text: str, is_diff: bool = False) -> Content:
    """What the user is asked to allow. What cannot be shown is spelt out, since dropping it would hide it."""
    spelt = "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text.rstrip("\n"))
    styles = {"+": GOOD, "-": BAD, "@": MUTED} if is_diff else {}
    return Content("\n").join(prose(line, styles.get(line[:1], "")) for line in spelt.split("\n"))
