"""What a repository tells every agent: AGENTS.md, CLAUDE.md, and the Markdown files that they import."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.config import parsers
from claws_tui.errors import ClawsError

MAX_IMPORTS = 20
MAX_IMPORT_CHARACTERS = 100_000

_NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@([\w./-]{1,200}\.md)(?![\w/-]|\.\w)", re.IGNORECASE)


def project_instructions(workspace: Path, may_read: Callable[[Path], bool] = lambda path: True) -> str:
    """Returns the files, each under its own heading. One that repeats another, as a link does, is left out."""
    workspace = _real(workspace)
    # Each distinct text, with the name of the first file that had it.
    texts: dict[str, str] = {}
    imports: list[Path] = []

    def add(path: Path, text: str) -> None:
        if text and text not in texts:
            texts[text] = str(path.relative_to(workspace))
            imports.extend(path.parent / written for written in _IMPORT.findall(_CODE.sub("", text)))

    for path in (workspace / name for name in _NAMES):
        # A link to instructions that are kept elsewhere is usual. One to a secret, such as a key file, is not.
        is_fitting = _real(path).is_relative_to(workspace) or _is_markdown(_real(path))
        if path.is_file() and is_fitting and may_read(path):
            add(path, parsers.read_text(path).strip())
    # `imports` grows during the loop, as imported files import others.
    for path in map(_real, itertools.islice(imports, MAX_IMPORTS)):
        if path.is_relative_to(workspace) and _is_markdown(path) and os.path.isfile(path) and may_read(path):
            with diagnostics.log_and_continue(f"import {path} into the instructions", ClawsError):
                text = parsers.read_text(path).strip()
                if len(text) <= MAX_IMPORT_CHARACTERS:
                    add(path, text)
    return "\n\n".join(f"# {name}\n\n{text}" for text, name in texts.items())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_markdown(path: Path) -> bool:
    return path.suffix.lower() == ".md"
