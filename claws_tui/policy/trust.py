"""What in a repository's own files runs a command or widens a right, and which of it the user has trusted."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claws_tui.config import files, settings
from claws_tui.config.choices import Level, Mode
from claws_tui.config.settings import Layer, Settings
from claws_tui.errors import ClawsError
from claws_tui.state.files import dump, write_atomic

if TYPE_CHECKING:
    from claws_tui.config.definitions import Definition

_SETTINGS = ".thclaws/settings.json"
_DEFINITION_KEYS = re.compile(r"permission[\s_-]*mode|mcp[\s_-]*servers|\\", re.IGNORECASE)
_KEY_OF = {name: key for key, (name, _) in settings.KEYS.items()}


def is_wider(mode: Mode, other: Mode) -> bool:
    return list(Mode).index(mode) > list(Mode).index(other)


def _lowers_a_level(given: dict[str, Level], own: Layer) -> bool:
    return any(given.get(glob, level).rank < level.rank for glob, level in own.get("classified_paths", {}).items())


# For each setting that can need trust, whether the project's value does, given the user's own file.
_NEEDS_TRUST: dict[str, Callable[[Any, Layer], object]] = {
    **dict.fromkeys(
        ("hooks", "verify", "worktree_setup", "external_agents", "allow", "sandbox_write_paths"),
        lambda value, own: value,
    ),
    "permission_mode": lambda mode, own: is_wider(mode, own.get("permission_mode", Settings.permission_mode)),
    "sandbox": lambda value, own: value == "off" and own.get("sandbox") != "off",
    "allowed_tools": lambda tools, own: not set(tools) <= set(own.get("allowed_tools", tools)),
    "classified_paths": _lowers_a_level,
    "classification_ceiling": lambda level, own: level.rank > own.get("classification_ceiling", level).rank,
}


def _line(file: object, key: str, value: object) -> str:
    """Both what the user is shown and what is remembered, so nothing is trusted that was not there to see."""
    return f"{json.dumps(str(file))[1:-1]}: {key} = {json.dumps(value, default=lambda fields: fields.data)}"


def in_settings(project: Layer, own: Layer) -> dict[str, str]:
    """A line for each of the project's settings that needs trust, by the setting's name in the layer."""
    return {
        name: _line(_SETTINGS, _KEY_OF[name], value[0] if name == "hooks" else value)
        for name, value in project.items()
        if name in _NEEDS_TRUST and _NEEDS_TRUST[name](value, own)
    }


def in_definition(workspace: Path, definition: "Definition", usual: Mode) -> Iterator[str]:
    path, mode = definition.path, definition.permission_mode
    if path and mode and is_wider(mode, usual) and any(map(path.is_relative_to, _project_folders(workspace))):
        yield _line(path.relative_to(workspace), "permissionMode", mode)


def _project_folders(workspace: Path) -> list[Path]:
    shared = files.shared_folders(workspace)
    return [folder for folder in shared[2:] if folder not in shared[:2]]


def _definitions_may_need_trust(workspace: Path) -> bool:
    """Most have neither key, and `claws status` should not load a YAML parser to learn that."""
    for folder in _project_folders(workspace):
        for path in (folder / "agents").glob("**/*.[Mm][Dd]"):
            with contextlib.suppress(ClawsError):
                if _DEFINITION_KEYS.search(files.read_text(path)):
                    return True
    return False


def in_repository(workspace: Path, usual: Mode) -> list[str]:
    """Everything that needs trust. `usual` is the team's mode: a definition may narrow that freely."""
    project, own = settings.read_layer(settings.project_file(workspace)), settings.read_layer(settings.user_file())
    lines = list(in_settings(project, own).values())
    in_definitions = _definitions_may_need_trust(workspace)
    if not (in_definitions or files.project_mcp_file(workspace).exists()):
        return lines
    from claws_tui.config import mcp_servers
    from claws_tui.config.definitions import load_definitions

    if in_definitions:
        servers = mcp_servers.project_servers(workspace)
        for definition in load_definitions(workspace)[0].values():
            lines += in_definition(workspace, definition, usual)
    else:
        servers = mcp_servers.read_servers(files.project_mcp_file(workspace))[0]
    return lines + [_line("MCP server", json.dumps(name)[1:-1], str(server)) for name, server in servers.items()]


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def consent_file(workspace: Path, name: str) -> Path:
    """Consent is kept outside the workspace, where neither a clone nor an agent can supply it."""
    return files.user_folder() / "consent" / _digest(str(workspace))[:16] / f"{name}.json"


def consented(path: Path) -> list[str]:
    try:
        entries = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return []
    return [entry for entry in entries if isinstance(entry, str)] if isinstance(entries, list) else []


def save_consent(path: Path, entries: Iterable[str]) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    write_atomic(path, dump(sorted(set(entries))))


def without_trust(workspace: Path, lines: Iterable[str]) -> list[str]:
    if not (lines := list(lines)):
        return []
    trusted = consented(consent_file(workspace, "trusted"))
    return [line for line in lines if _digest(line) not in trusted]


def remember(workspace: Path, lines: Iterable[str]) -> None:
    """Digests only, since a line may hold a token."""
    save_consent(consent_file(workspace, "trusted"), map(_digest, lines))


def trusted_part(workspace: Path, project: Layer, own: Layer) -> Layer:
    lines = in_settings(project, own)
    waiting = without_trust(workspace, lines.values())
    kept = {name: value for name, value in project.items() if lines.get(name) not in waiting}
    if "classified_paths" in project and "classified_paths" not in kept:
        kept["classified_paths"] = project["classified_paths"] | own["classified_paths"]
    return kept
