"""The settings: what each key means, and how the user's file, the project's file and flags combine."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claws_tui.config import files
from claws_tui.config.choices import EFFORTS, LEVELS, MODES, THINKING_LEVELS, Level, Mode
from claws_tui.config.fields import Fields, Source
from claws_tui.config.models import Price, model_at
from claws_tui.errors import ClawsError


@dataclass(frozen=True)
class SubagentSettings:
    model: str | None = None
    thinking: str | None = None
    run_timeout_seconds: float | None = None
    max_spawn_depth: int = 1
    max_children_per_agent: int = 5
    max_concurrent: int = 8
    archive_after_minutes: float = 60
    allow_agents: tuple[str, ...] = ()
    require_agent_id: bool = False
    delegation_mode: str = "suggest"
    tools_allow: tuple[str, ...] | None = None
    tools_deny: tuple[str, ...] = ()
    idle_hours: float = 0
    max_age_hours: float = 0


@dataclass(frozen=True)
class Settings:
    team_enabled: bool | None = None
    model: str = "sonnet"
    max_tokens: int = 32000
    effort: str | None = None
    provider: str = "anthropic"
    max_iterations: int = 200
    max_teammates: int = 64
    permission_mode: Mode = Mode.ACCEPT_EDITS
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    allowed_tools: tuple[str, ...] | None = None
    disallowed_tools: tuple[str, ...] = ()
    hooks: tuple[Fields, ...] = ()
    sandbox: str = "workspace"
    sandbox_write_paths: tuple[str, ...] = ()
    budget_usd: float | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)
    idle_timeout_seconds: float | None = None
    max_lifetime_seconds: float | None = None
    detect: bool = True
    verify: str | None = None
    verify_timeout_seconds: float = 1800
    # None means one for each core.
    max_concurrent_checks: int | None = None
    auto_merge: bool = False
    worktree_copy: tuple[str, ...] = ()
    worktree_setup: str | None = None
    classified_paths: Mapping[str, Level] = field(default_factory=dict)
    classification_ceiling: Level = Level.RESTRICTED
    external_agents: Mapping[str, Fields] = field(default_factory=dict)
    teammate_mode: str = "background"
    theme: str | None = None
    notifications: bool = True
    keys: Mapping[str, str] = field(default_factory=dict)
    subagents: SubagentSettings = SubagentSettings()
    warnings: tuple[str, ...] = ()


Reader = Callable[[Fields, str], Any]
Layer = Mapping[str, Any]
"""What one file or one set of flags says: values by the name of their field in `Settings`."""


def _one_of(*words: str) -> Reader:
    return lambda fields, key: fields.choice(key, {word: word for word in words})


def _choice(options: Mapping[str, object]) -> Reader:
    return lambda fields, key: fields.choice(key, options)


def _whole(least: int, most: float = float("inf")) -> Reader:
    return lambda fields, key: fields.integer(key, least, most)


def _each(read: Reader) -> Reader:
    """An object whose keys are the user's own words (models, globs), kept as they were written."""

    def read_all(fields: Fields, key: str) -> dict[str, Any] | None:
        entries = fields.section(key).data.items()
        values = {name: read(Fields({name: value}, fields.source), name) for name, value in entries}
        return {name: value for name, value in values.items() if value is not None} or None

    return read_all


def _price(fields: Fields, model: str) -> Price:
    section = fields.section(model)
    fresh, output = section.number("input"), section.number("output")
    if fresh is None or output is None:
        raise fields.error(model, "needs both 'input' and 'output', in dollars a million tokens")
    read, write = section.number("cacheRead"), section.number("cacheWrite")
    # Where a cache price is not given, guess high: a budget must not be overrun by the guess.
    return Price(fresh, output, fresh if read is None else read, fresh * 1.25 if write is None else write)


KEYS: Mapping[str, tuple[str, Reader]] = {
    "teamEnabled": ("team_enabled", Fields.flag),
    "model": ("model", model_at),
    "maxTokens": ("max_tokens", _whole(1)),
    "effort": ("effort", _choice(EFFORTS)),
    "provider": ("provider", _one_of("anthropic", "bedrock", "vertex")),
    "maxIterations": ("max_iterations", _whole(1)),
    "maxTeammates": ("max_teammates", _whole(1)),
    "permissions.defaultMode": ("permission_mode", _choice(MODES)),
    "permissions.allow": ("allow", Fields.words),
    "permissions.deny": ("deny", Fields.words),
    "allowedTools": ("allowed_tools", Fields.tools),
    "disallowedTools": ("disallowed_tools", Fields.tools),
    "hooks": ("hooks", lambda fields, key: (fields.section(key),) if fields.raw(key) else None),
    "bash.sandbox": ("sandbox", _one_of("workspace", "off")),
    "bash.sandbox_write_paths": ("sandbox_write_paths", Fields.words),
    "budgetUsd": ("budget_usd", Fields.number),
    "prices": ("prices", _each(_price)),
    "idleTimeoutSeconds": ("idle_timeout_seconds", Fields.number),
    "maxLifetimeSeconds": ("max_lifetime_seconds", Fields.number),
    "detect": ("detect", Fields.flag),
    "verify": ("verify", Fields.text),
    "verifyTimeoutSeconds": ("verify_timeout_seconds", _whole(1)),
    "maxConcurrentChecks": ("max_concurrent_checks", _whole(1)),
    "autoMerge": ("auto_merge", Fields.flag),
    "worktree.copy": ("worktree_copy", Fields.words),
    "worktree.setup": ("worktree_setup", Fields.text),
    "classification.paths": ("classified_paths", _each(_choice(LEVELS))),
    "classification.ceiling": ("classification_ceiling", _choice(LEVELS)),
    "externalAgents": ("external_agents", _each(Fields.section)),
    "teammateMode": ("teammate_mode", _one_of("background", "tmux")),
    "theme": ("theme", Fields.text),
    "notifications": ("notifications", Fields.flag),
    "keys": ("keys", _each(Fields.text)),
    "subagents.model": ("subagents.model", model_at),
    "subagents.thinking": ("subagents.thinking", _choice(THINKING_LEVELS)),
    "subagents.runTimeoutSeconds": ("subagents.run_timeout_seconds", Fields.number),
    "subagents.maxSpawnDepth": ("subagents.max_spawn_depth", _whole(1, 5)),
    "subagents.maxChildrenPerAgent": ("subagents.max_children_per_agent", _whole(1, 20)),
    "subagents.maxConcurrent": ("subagents.max_concurrent", _whole(1)),
    "subagents.archiveAfterMinutes": ("subagents.archive_after_minutes", Fields.number),
    "subagents.allowAgents": ("subagents.allow_agents", Fields.words),
    "subagents.requireAgentId": ("subagents.require_agent_id", Fields.flag),
    "subagents.delegationMode": ("subagents.delegation_mode", _one_of("suggest", "prefer")),
    "subagents.tools.allow": ("subagents.tools_allow", Fields.tools),
    "subagents.tools.deny": ("subagents.tools_deny", Fields.tools),
    "subagents.idleHours": ("subagents.idle_hours", Fields.number),
    "subagents.maxAgeHours": ("subagents.max_age_hours", Fields.number),
}

# A later file adds to these instead of replacing them, so a project cannot drop the user's deny rules.
_CUMULATIVE = {"allow", "deny", "disallowed_tools", "hooks", "sandbox_write_paths", "subagents.tools_deny", "warnings"}

_last_good: dict[Path, Layer] = {}
_ride_out_mistakes = False


def user_file() -> Path:
    return files.user_folder() / "settings.json"


def project_file(workspace: Path) -> Path:
    return workspace / ".thclaws" / "settings.json"


def read_layer(path: Path) -> Layer:
    """What the file at `path` sets. It is parsed again only once it has changed."""
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    try:
        _last_good[path] = _read_layer(path, (stat.st_ino, stat.st_mtime_ns, stat.st_size))
    except ClawsError:
        if not (_ride_out_mistakes and path in _last_good):
            raise
    return _last_good[path]


def ride_out_mistakes() -> None:
    """From now on, keep to a file's last good settings while it has a mistake, so that a typo stops no running team."""
    global _ride_out_mistakes
    _ride_out_mistakes = True


@functools.lru_cache(maxsize=8)
def _read_layer(path: Path, _version: tuple[int, int, int]) -> Layer:
    text = files.read_text(path)
    return parse_layer(Fields(files.parse_json(text, path), Source(str(path), text)))


def flag_layer(flags: Mapping[str, Any]) -> Layer:
    """What a team's stored flags set. They are written with the keys of a settings file."""
    return _flag_layer(json.dumps(flags))


@functools.lru_cache(maxsize=8)
def _flag_layer(flags: str) -> Layer:
    return parse_layer(Fields(json.loads(flags), Source("the options")))


def parse_layer(top: Fields) -> Layer:
    layer: dict[str, Any] = {"warnings": tuple(_near_misses(top, ""))}
    mode_only = isinstance(top.raw("permissions"), str)
    if mode_only:
        layer["permission_mode"] = top.choice("permissions", MODES)
    for key, (name, read) in KEYS.items():
        *parents, leaf = key.split(".")
        if mode_only and parents == ["permissions"]:
            continue
        value = read(functools.reduce(Fields.section, parents, top), leaf)
        if value is None and parents:
            value = read(top, key)
        if value is not None:
            layer[name] = value
    return layer


def _near_misses(fields: Fields, prefix: str) -> Iterable[str]:
    """thClaws shares these files, so an unknown key is worth a word only if it is nearly one of ours."""
    ours = dict.fromkeys(key.removeprefix(prefix).split(".")[0] for key in KEYS if key.startswith(prefix))
    for written, near in fields.near_misses(ours):
        yield f"{fields.place_of(written)}: '{written}' is ignored. Did you mean '{near}'?"
    for word in ours:
        if prefix + word not in KEYS and isinstance(fields.raw(word), Mapping):
            yield from _near_misses(fields.section(word), f"{prefix}{word}.")


def combine(*layers: Layer) -> Settings:
    values: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            if name in values and name in _CUMULATIVE:
                value = values[name] + value
            elif name in values and isinstance(value, dict):
                value = values[name] | value
            values[name] = value
    nested = {name.partition(".")[2]: values.pop(name) for name in list(values) if "." in name}
    return Settings(**values, subagents=SubagentSettings(**nested))
