"""A program that a configuration file says how to start: an external agent or an MCP server."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from claws_tui.config.field_reader import FieldReader
from claws_tui.errors import ClawsError

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class Program:
    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    def expanded(self) -> "Program":
        """Returns the program with the environment variables in its command, arguments and `env` filled in."""
        env = {name: expand(value) for name, value in self.env.items()}
        return replace(self, command=expand(self.command), args=tuple(map(expand, self.args)), env=env)

    def locate(self, folder: Path | None = None) -> str | None:
        """Returns the command's absolute path, if it is installed. A relative path is taken from `folder`."""
        command = os.path.expanduser(expand(self.command))
        found = shutil.which((folder or Path()) / command if os.sep in command else command)
        return os.path.abspath(found) if found else None


def expand(text: str) -> str:
    """Fills in `${NAME}` and `${NAME:-default}`, so that a key can stay in the environment and out of the file."""

    def value(match: re.Match[str]) -> str:
        if match[2] is None and match[1] not in os.environ:
            raise ClawsError(f"the environment variable {match[1]} is not set")
        return os.environ.get(match[1]) or match[2] or ""

    return _VARIABLE.sub(value, text)


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def text_map(fields: FieldReader, key: str) -> dict[str, str]:
    """Reads an object such as `env`, whose names and values are kept as they were written."""
    entries = fields.section(key).data
    if any(isinstance(value, list | Mapping) for value in entries.values()):
        raise fields.error(key, "must map each name to a text")
    return {name: _as_text(value) for name, value in entries.items() if value is not None}


def read_program(fields: FieldReader, usual: Program | None = None) -> Program:
    """Reads `command`, `args` and `env`. With `usual`, an entry need only say what it changes."""
    command = fields.text("command")
    if command is None and usual is None:
        raise fields.error("command", "is required and cannot be empty")
    args = fields.raw("args")
    if isinstance(args, str):
        try:
            args = shlex.split(args)
        except ValueError:
            raise fields.error("args", "has a quote that is not closed") from None
    if args is not None and (not isinstance(args, list) or any(isinstance(arg, list | Mapping) for arg in args)):
        raise fields.error("args", "must be a list of texts")
    usual = usual or Program("")
    words = usual.args if args is None else tuple(map(_as_text, args))
    return Program(command or usual.command, words, {**usual.env, **text_map(fields, "env")})
