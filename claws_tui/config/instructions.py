"""What a repository tells every agent: AGENTS.md and CLAUDE.md."""

from collections.abc import Callable
from pathlib import Path

from claws_tui.config import files


def project_instructions(workspace: Path, may_read: Callable[[Path], bool] = lambda path: True) -> str:
    """Both files under their own headings. One that only repeats the other, as a link does, is given once."""
    texts: dict[str, str] = {}
    for name in ("AGENTS.md", "CLAUDE.md"):
        if (path := workspace / name).is_file() and may_read(path) and (text := files.read_text(path).strip()):
            texts.setdefault(text, name)
    return "\n\n".join(f"# {name}\n\n{text}" for text, name in texts.items())
