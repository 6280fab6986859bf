"""Agent definitions: Markdown with YAML front matter, whose body is the instructions."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from claws_tui.config import files
from claws_tui.config.choices import ISOLATIONS, MODES, THINKING_LEVELS, Mode
from claws_tui.config.fields import Fields, Source
from claws_tui.errors import ClawsError

_FRONT_MATTER = re.compile(r"(\s*)---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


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


def _paths(workspace: Path) -> Iterator[Path]:
    for base in (Path.home() / ".claude", files.user_folder(), workspace / ".claude", workspace / ".thclaws"):
        yield from sorted((base / "agents").glob("**/*.md"))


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
    if name in problems:
        raise ClawsError(problems[name])
    return found.get(name) or Definition(name)


def split_front_matter(path: Path) -> tuple[Fields, str]:
    text = files.read_text(path)
    source = Source(str(path), text)
    if not (found := _FRONT_MATTER.match(text)):
        return Fields({}, source), text.strip()
    header = files.parse_yaml(found[1] + "\n" + found[2], path)
    return Fields(header or {}, source, "the front matter"), text[found.end() :].strip()


@functools.lru_cache(maxsize=512)
def _read(path: Path, _version: tuple[int, int]) -> Definition:
    fields, body = split_front_matter(path)
    subagents = fields.section("subagents")
    return Definition(
        name=fields.text("name") or path.stem,
        description=fields.text("description") or "",
        instructions=body,
        model=fields.text("model"),
        tools=fields.words("tools"),
        disallowed_tools=fields.words("disallowedTools") or (),
        max_turns=fields.integer("maxTurns", 1),
        color=fields.text("color"),
        isolation=fields.choice("isolation", ISOLATIONS),
        permission_mode=fields.choice("permissionMode", MODES),
        api_key_env=fields.text("apiKeyEnv"),
        subagent_model=subagents.text("model"),
        allow_agents=subagents.words("allowAgents"),
        thinking=subagents.choice("thinking", THINKING_LEVELS),
        run_timeout_seconds=subagents.number("runTimeoutSeconds"),
        path=path,
    )
