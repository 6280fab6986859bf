"""Reading a file that a person saved: any usual encoding and line ending, within stated limits."""

import functools
import json
import os
import re
from pathlib import Path
from typing import Any

from claws_tui.encoding import BYTE_ORDER_MARK, detect_encoding
from claws_tui.errors import ClawsError
from claws_tui.text import one_line

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_YAML_ALIASES = 100
# Python will not print a much longer number, which TOML can spell in hexadecimal.
_MAX_BITS = 14_000

_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING = r'"(?>(?:[^"\\\n]|\\.)*)"?'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])")


class MalformedError(ClawsError):
    """The text is not valid in its format, as opposed to being past a limit."""


def user_folder() -> Path:
    return _user_folder(os.environ.get("HOME"))


@functools.cache
def _user_folder(_home: str | None) -> Path:
    """Builds the path once for each value of HOME, since every look at the settings needs it."""
    return Path.home() / ".config" / "thclaws"


def project_mcp_file(workspace: Path) -> Path:
    return workspace / ".mcp.json"


def files_matching(folder: Path, pattern: str) -> list[Path]:
    """Returns the sorted paths under `folder` that match the glob `pattern`."""
    # `glob` compiles the pattern before it looks for the folder, which most people do not have.
    return sorted(folder.glob(pattern)) if os.path.isdir(folder) else []


def shared_folders(workspace: Path) -> list[Path]:
    """Returns where definitions and skills are kept: the user's two folders, then the project's two. Later wins."""
    return [Path.home() / ".claude", user_folder(), workspace / ".claude", workspace / ".thclaws"]


def read_text(path: Path) -> str:
    """Returns the text of a file in any documented encoding, with plain newlines and spaces."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ClawsError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise ClawsError(f"{path} is larger than the limit of 1 MB.")
    text = data.decode(detect_encoding(data), "replace").removeprefix(BYTE_ORDER_MARK)
    # A no-break space comes with text pasted from a web page, and would keep a deny rule from ever matching.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def strip_json_comments(text: str) -> str:
    """Returns `text` with comments and trailing commas blanked. Every other character keeps its line and column."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0].startswith('"') else re.sub(r"[^\n]", " ", match[0])

    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text))


def _refuse_fence(text: str, path: Path) -> None:
    if fence := re.match(r"\s*+```", text):
        line = fence[0].count("\n") + 1
        raise ClawsError(f"{path}, line {line}: this is a Markdown code fence. Remove it and the one at the end.")


def parse_json(text: str, path: Path) -> Any:
    """Parses JSON that may have comments and trailing commas. Refuses a key that is given two values."""
    _refuse_fence(text, path)
    text = strip_json_comments(text)
    if not text.strip():
        return {}

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key, value in pairs:
            # A key such as "//" is how a comment is written in plain JSON.
            if key in data and data[key] != value and key[:1].isalnum():
                last = text.rfind(json.dumps(key, ensure_ascii=False))
                raise _repeated(path, text.count("\n", 0, max(last, 0)) + 1, key)
            data[key] = value
        return data

    try:
        return _usable(json.loads(text, object_pairs_hook=without_repeats), path)
    except json.JSONDecodeError as error:
        found = repr(text[error.pos]) if error.pos < len(text) else "the end of the file"
        cause = f"{error.msg.removesuffix(' at').removesuffix(' starting')}; found {found}"
        raise ClawsError(f"{path}, line {error.lineno}: not valid JSON ({cause}).") from error
    except ValueError as error:
        raise ClawsError(f"{path}: a number is too long.") from error
    except RecursionError as error:
        raise _too_deep(path) from error


def parse_toml(text: str, path: Path) -> Any:
    # Imported here to keep it out of `claws status`.
    import tomllib

    _refuse_fence(text, path)
    try:
        return _usable(tomllib.loads(text), path)
    except ValueError as error:
        raise ClawsError(f"{path}: not valid TOML: {error}.") from error
    except RecursionError as error:
        raise _too_deep(path) from error


def parse_yaml(text: str, path: Path) -> Any:
    """Parses YAML with every scalar as text, so `no` or `1.10` means what the key's reader takes it to mean."""
    import yaml

    _refuse_fence(text, path)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        aliases = 0
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif isinstance(event, yaml.AliasEvent):
                aliases += 1
            if depth > MAX_DEPTH:
                raise _too_deep(path)
            if aliases > MAX_YAML_ALIASES:
                raise ClawsError(f"{path} has more than {MAX_YAML_ALIASES} YAML aliases.")
        _check_yaml_keys(yaml.compose(text, loader), path, set())
        return yaml.load(text, loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise MalformedError(f"{path}, line {line}: not valid YAML ({error.problem}).") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise MalformedError(f"{path}, line {line}: remove the control character U+{error.character:04X}.") from error


def _check_yaml_keys(node: Any, path: Path, visited: set[int]) -> None:
    """Refuses a key that is given twice in a mapping, of which PyYAML would silently keep the last."""
    if node is None or node.id == "scalar" or id(node) in visited:
        return
    visited.add(id(node))
    if node.id != "mapping":
        for item in node.value:
            _check_yaml_keys(item, path, visited)
        return
    keys = set()
    for key, value in node.value:
        if key.id == "scalar":
            if key.value in keys:
                raise _repeated(path, key.start_mark.line + 1, key.value)
            keys.add(key.value)
        _check_yaml_keys(value, path, visited)


def _repeated(path: Path, line: int, key: str) -> MalformedError:
    return MalformedError(f"{path}, line {line}: '{one_line(key, 40)}' is given twice. Keep one.")


def _usable(value: Any, path: Path, depth: int = 0) -> Any:
    """Returns `value` fit to be printed, or refuses it."""
    if depth > MAX_DEPTH:
        raise _too_deep(path)
    if isinstance(value, dict):
        return {_usable(key, path): _usable(item, path, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_usable(item, path, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > _MAX_BITS:
        raise ClawsError(f"{path}: a number is too long.")
    # JSON can spell half of a character, which is treated as a byte that cannot be decoded is.
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _too_deep(path: Path) -> ClawsError:
    return ClawsError(f"{path} is nested deeper than the limit of {MAX_DEPTH} levels.")
