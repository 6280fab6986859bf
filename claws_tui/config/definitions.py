"""Agent definitions: Markdown with YAML front matter, whose body is the instructions."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from claws_tui.config import files
from claws_tui.config.choices import ISOLATIONS, MODES, THINKING_LEVELS, Mode
from claws_tui.config.fields import Fields, fold
from claws_tui.config.front_matter import split_front_matter
from claws_tui.config.mcp_entries import McpServer, read_server
from claws_tui.config.models import model_at
from claws_tui.errors import ClawsError

_KEYS = (
    "name", "description", "model", "tools", "disallowedTools", "maxTurns", "color", "isolation", "permissionMode",
    "skills", "mcpServers", "subagents", "apiKeyEnv",
)  # fmt: skip
# Claude Code has two more modes. Neither lets anything through unasked.
_MODES = MODES | {"dontAsk": Mode.ASK, "delegate": Mode.ASK}


@dataclass(frozen=True)
class Definition:
    name: str
    description: str = ""
    instructions: str = ""
    model: str | None = None
    tools: tuple[str, ...] | None = None
    disallowed_tools: tuple[str, ...] = ()
    max_turns: int | None = None
    color: str | None = None
    isolation: str | None = None
    permission_mode: Mode | None = None
    api_key_env: str | None = None
    subagent_model: str | None = None
    allow_agents: tuple[str, ...] | None = None
    thinking: str | None = None
    run_timeout_seconds: float | None = None
    path: Path | None = None
    # Skills whose whole text it starts with.
    skills: tuple[str, ...] = ()
    # The configured MCP servers that it keeps to, if it names any, and those that it describes itself.
    mcp_servers: tuple[str, ...] | None = None
    own_servers: tuple[McpServer, ...] = ()


def _paths(workspace: Path) -> Iterator[Path]:
    for base in files.shared_folders(workspace):
        yield from sorted((base / "agents").glob("**/*.[Mm][Dd]"))


def load_definitions(workspace: Path) -> tuple[dict[str, Definition], dict[str, str]]:
    """The definitions by name, later folders winning, and for each file that cannot be read, why not by its stem."""
    found: dict[str, Definition] = {}
    problems: dict[str, str] = {}
    for path in _paths(workspace):
        try:
            stat = path.stat()
            definition = _read(path, (stat.st_mtime_ns, stat.st_size))
        except (ClawsError, OSError) as error:
            problems[path.stem] = str(error)
        else:
            found[definition.name] = definition
            problems.pop(definition.name, None)
    return found, problems


def find_definition(workspace: Path, name: str) -> Definition:
    """The definition of that name, or an empty one. Only a fault in this agent's own file is an error."""
    found, problems = load_definitions(workspace)
    for stem, problem in problems.items():
        if stem == name or (fold(stem) == fold(name) and name not in found):
            raise ClawsError(problem)
    alike = (each for each in reversed(found.values()) if fold(each.name) == fold(name))
    return found.get(name) or next(alike, Definition(name))


def _tools(fields: Fields) -> tuple[str, ...] | None:
    tools = fields.words("tools")
    return None if tools and {"*", "all", "alltools", "inherit"} & set(map(fold, tools)) else tools


def _servers(fields: Fields) -> tuple[tuple[str, ...] | None, tuple[McpServer, ...]]:
    """Each entry is the name of a configured server, or a name with the server's description under it."""
    written = fields.raw("mcpServers")
    if written is None or isinstance(written, str):
        return fields.words("mcpServers"), ()
    entries = [written] if isinstance(written, Mapping) else written
    names = tuple(entry for entry in entries if isinstance(entry, str))
    inline = [Fields(entry, fields.source, "each MCP server") for entry in entries if not isinstance(entry, str)]
    own = (read_server(name, entry.section(name)) for entry in inline for name in entry.data)
    return names or (None if inline else ()), tuple(filter(None, own))


@functools.lru_cache(maxsize=512)
def _read(path: Path, _version: tuple[int, int]) -> Definition:
    fields, body = split_front_matter(path, _KEYS)
    named_servers, own_servers = _servers(fields)
    subagents = fields.section("subagents")
    return Definition(
        name=fields.text("name") or path.stem,
        description=fields.text("description") or "",
        instructions=body,
        model=model_at(fields, "model"),
        tools=_tools(fields),
        disallowed_tools=fields.words("disallowedTools") or (),
        max_turns=fields.integer("maxTurns", 1),
        color=(fields.text("color") or "").lower() or None,
        isolation=fields.choice("isolation", ISOLATIONS),
        permission_mode=fields.choice("permissionMode", _MODES),
        api_key_env=fields.text("apiKeyEnv"),
        subagent_model=model_at(subagents, "model"),
        allow_agents=subagents.words("allowAgents"),
        thinking=subagents.choice("thinking", THINKING_LEVELS),
        run_timeout_seconds=subagents.number("runTimeoutSeconds"),
        path=path,
        skills=fields.words("skills") or (),
        mcp_servers=named_servers,
        own_servers=own_servers,
    )
