"""The settings, each declared once, and their loading from the user's file, the project's file and flags."""

import functools
import json
import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claws_tui.config import parsers, settings_parser
from claws_tui.config.cluster_settings import ClusterSettings
from claws_tui.config.enums import LEVELS, MODES, REVIEW_GATES, THINKING_LEVELS, Level, Mode, ReviewGate
from claws_tui.config.field_reader import FieldReader, SourceText
from claws_tui.config.model_settings import ModelSettings
from claws_tui.config.models import Price, model_at
from claws_tui.config.sandbox_settings import SandboxSettings
from claws_tui.config.setting_spec import (
    always,
    append,
    by_key,
    choice,
    declared_in,
    harmless,
    integer,
    mapping_of,
    one_of,
    setting,
)
from claws_tui.errors import ClawsError

if TYPE_CHECKING:
    from claws_tui.config.claude_settings import ClaudeFile

CLAUDE_PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json")

_DEFAULT_MODE = Mode.ACCEPT_EDITS


def _read_hooks(fields: FieldReader, key: str) -> tuple[FieldReader] | None:
    return (fields.section(key),) if fields.raw(key) else None


def _read_price(fields: FieldReader, model: str) -> Price:
    section = fields.section(model)
    fresh = section.number("input")
    output = section.number("output")
    if fresh is None or output is None:
        raise fields.error(model, "needs both 'input' and 'output', in dollars a million tokens")
    read = section.number("cacheRead")
    write = section.number("cacheWrite")
    # Where a cache price is not given, guess high: a budget must not be overrun by the guess.
    return Price(fresh, output, fresh if read is None else read, fresh * 1.25 if write is None else write)


def _widens_mode(mode: Mode, own: Mode | None) -> bool:
    return mode.rank > (own or _DEFAULT_MODE).rank


def _loosens_review(gate: ReviewGate, own: ReviewGate | None) -> bool:
    return own not in (None, ReviewGate.OFF) and gate not in (own, ReviewGate.USER)


def _adds_tools(tools: tuple[str, ...], own: tuple[str, ...] | None) -> bool:
    return own is not None and not set(tools) <= set(own)


def _lowers_a_level(levels: Mapping[str, Level], own: Mapping[str, Level] | None) -> bool:
    return any(glob in levels and levels[glob].rank < level.rank for glob, level in (own or {}).items())


def _raises_budget(budget: float, own: float | None) -> bool:
    return own is not None and budget > own


def _switches_claude_code(is_on: bool, own: bool | None) -> bool:
    """Switching it off drops the user's deny rules, and switching it on brings in their allow rules."""
    return is_on != (own is not False)


def _raises_ceiling(ceiling: Level, own: Level | None) -> bool:
    return own is not None and ceiling.rank > own.rank


@dataclass(frozen=True)
class SubagentSettings:
    model: str | None = setting("subagents.model", None, model_at, trust=harmless)
    thinking: str | None = setting("subagents.thinking", None, choice(THINKING_LEVELS), trust=harmless)
    run_timeout_seconds: float | None = setting("subagents.runTimeoutSeconds", None, FieldReader.number, trust=harmless)
    max_spawn_depth: int = setting("subagents.maxSpawnDepth", 1, integer(1, 5), trust=harmless)
    max_children_per_agent: int = setting("subagents.maxChildrenPerAgent", 5, integer(1, 20), trust=harmless)
    max_concurrent: int = setting("subagents.maxConcurrent", 8, integer(1), trust=harmless)
    archive_after_minutes: float = setting("subagents.archiveAfterMinutes", 60, FieldReader.number, trust=harmless)
    allow_agents: tuple[str, ...] = setting("subagents.allowAgents", (), FieldReader.words, trust=harmless)
    require_agent_id: bool = setting("subagents.requireAgentId", False, FieldReader.flag, trust=harmless)
    delegation_mode: str = setting("subagents.delegationMode", "suggest", one_of("suggest", "prefer"), trust=harmless)
    tools_allow: tuple[str, ...] | None = setting("subagents.tools.allow", None, FieldReader.tools, trust=harmless)
    tools_deny: tuple[str, ...] = setting("subagents.tools.deny", (), FieldReader.tools, trust=harmless, merge=append)
    idle_hours: float = setting("subagents.idleHours", 0, FieldReader.number, trust=harmless)
    max_age_hours: float = setting("subagents.maxAgeHours", 0, FieldReader.number, trust=harmless)


@dataclass(frozen=True)
class Settings(ModelSettings, SandboxSettings, ClusterSettings):
    team_enabled: bool | None = setting("teamEnabled", None, FieldReader.flag, trust=harmless)
    max_iterations: int = setting("maxIterations", 200, integer(1), trust=harmless)
    compact_at_tokens: int | None = setting("compactAtTokens", None, integer(20_000), trust=harmless)
    max_teammates: int = setting("maxTeammates", 64, integer(1), trust=harmless)
    permission_mode: Mode = setting("permissions.defaultMode", _DEFAULT_MODE, choice(MODES), trust=_widens_mode)
    allow: tuple[str, ...] = setting("permissions.allow", (), FieldReader.words, trust=always, merge=append)
    deny: tuple[str, ...] = setting("permissions.deny", (), FieldReader.words, trust=harmless, merge=append)
    ask: tuple[str, ...] = setting("permissions.ask", (), FieldReader.words, trust=harmless, merge=append)
    # `policy.layers` adds these to `sandbox_write_paths`.
    additional_directories: tuple[str, ...] = setting(
        "permissions.additionalDirectories", (), FieldReader.words, trust=always, merge=append, stops_run=False
    )
    claude_code: bool = setting("claudeCode", True, FieldReader.flag, trust=_switches_claude_code, stops_run=False)
    allowed_tools: tuple[str, ...] | None = setting("allowedTools", None, FieldReader.tools, trust=_adds_tools)
    disallowed_tools: tuple[str, ...] = setting("disallowedTools", (), FieldReader.tools, trust=harmless, merge=append)
    hooks: tuple[FieldReader, ...] = setting("hooks", (), _read_hooks, trust=always, merge=append)
    budget_usd: float | None = setting("budgetUsd", None, FieldReader.number, trust=_raises_budget, stops_run=False)
    prices: Mapping[str, Price] = setting(
        "prices", {}, mapping_of(_read_price), trust=always, merge=by_key, stops_run=False
    )
    idle_timeout_seconds: float | None = setting("idleTimeoutSeconds", None, FieldReader.number, trust=harmless)
    max_lifetime_seconds: float | None = setting("maxLifetimeSeconds", None, FieldReader.number, trust=harmless)
    detect: bool = setting("detect", True, FieldReader.flag, trust=harmless)
    verify: str | None = setting("verify", None, FieldReader.text, trust=always)
    verify_timeout_seconds: float = setting("verifyTimeoutSeconds", 1800, integer(1), trust=harmless)
    # None means one for each core.
    max_concurrent_checks: int | None = setting("maxConcurrentChecks", None, integer(1), trust=harmless)
    auto_merge: bool = setting("autoMerge", False, FieldReader.flag, trust=harmless)
    review: ReviewGate = setting("review", ReviewGate.OFF, choice(REVIEW_GATES), trust=_loosens_review)
    worktree_copy: tuple[str, ...] = setting("worktree.copy", (), FieldReader.words, trust=harmless)
    worktree_setup: str | None = setting("worktree.setup", None, FieldReader.text, trust=always)
    classified_paths: Mapping[str, Level] = setting(
        "classification.paths", {}, mapping_of(choice(LEVELS)), trust=_lowers_a_level, merge=by_key
    )
    classification_ceiling: Level = setting(
        "classification.ceiling", Level.RESTRICTED, choice(LEVELS), trust=_raises_ceiling
    )
    external_agents: Mapping[str, FieldReader] = setting(
        "externalAgents", {}, mapping_of(FieldReader.section), trust=always, merge=by_key
    )
    teammate_mode: str = setting("teammateMode", "background", one_of("background", "tmux"), trust=harmless)
    theme: str | None = setting("theme", None, FieldReader.text, trust=harmless)
    notifications: bool = setting("notifications", True, FieldReader.flag, trust=harmless)
    keys: Mapping[str, str] = setting("keys", {}, mapping_of(FieldReader.text), trust=harmless, merge=by_key)
    subagents: SubagentSettings = SubagentSettings()
    # Not a setting: what is worth telling the user about the files, such as a misspelt key.
    warnings: tuple[str, ...] = ()
    # Not settings either: the ask rules from Claude Code's files, and those of `allow` that only its files have.
    claude_ask: tuple[str, ...] = ()
    claude_allow: tuple[str, ...] = ()


_SUBAGENTS = "subagents."
_UNDECLARED_LISTS = ("warnings", "claude_ask", "claude_allow")

DECLARED = declared_in(Settings, except_for=("subagents", *_UNDECLARED_LISTS)) | declared_in(
    SubagentSettings, _SUBAGENTS
)
"""Every setting by its field's name. The fields of `SubagentSettings` have "subagents." before theirs."""

FIELD_NAMES = {declared.key: name for name, declared in DECLARED.items()}
"""Each setting's name in `DECLARED`, by its key in a settings file."""

Layer = Mapping[str, Any]
"""What one file or one set of flags says: values by their names in `DECLARED`, and "warnings"."""

_last_valid: dict[Path, Layer] = {}
_last_combined: deque[tuple[tuple[Layer, ...], Settings]] = deque(maxlen=4)
_use_last_valid = False


def user_file() -> Path:
    return _settings_in(parsers.user_folder())


@functools.lru_cache(maxsize=8)
def _settings_in(folder: Path) -> Path:
    return folder / "settings.json"


@functools.lru_cache(maxsize=8)
def project_file(workspace: Path) -> Path:
    return workspace / ".thclaws" / "settings.json"


def claude_user_file() -> Path:
    return Path.home() / ".claude" / "settings.json"


def claude_files(workspace: Path) -> "list[ClaudeFile]":
    """Returns those of Claude Code's settings files that exist: the user's own, the project's, and its local twin."""
    places = _claude_places(workspace, os.environ.get("HOME"))
    existing = {path: label for path, label in places.items() if os.path.isfile(path)}
    if not existing:
        return []
    # Imported here to keep it out of `claws status` where there is no such file.
    from claws_tui.config import claude_settings

    return claude_settings.read_all(existing)


@functools.lru_cache(maxsize=8)
def _claude_places(workspace: Path, _home: str | None) -> dict[Path, str]:
    """Returns each file's label. In a workspace at HOME, the first of the project's files is the user's own."""
    places = {claude_user_file(): "~/.claude/settings.json"}
    for name in CLAUDE_PROJECT_FILES:
        places.setdefault(workspace / name, name)
    return places


def read_layer(path: Path) -> Layer:
    """Returns what the file at `path` sets. The file is parsed again only once it has changed."""
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    try:
        _last_valid[path] = _read_layer(path, (stat.st_ino, stat.st_mtime_ns, stat.st_size))
    except ClawsError:
        # The front ends read the same file, and report the mistake to the user.
        if not (_use_last_valid and path in _last_valid):
            raise
    return _last_valid[path]


def use_last_valid_settings() -> None:
    """Makes this process use a file's last valid settings while the file has a mistake, so a typo stops no team."""
    global _use_last_valid
    _use_last_valid = True


@functools.lru_cache(maxsize=8)
def _read_layer(path: Path, _version: tuple[int, int, int]) -> Layer:
    text = parsers.read_text(path)
    return parse_layer(FieldReader(parsers.parse_json(text, path), SourceText(str(path), text)))


def flag_layer(flags: Mapping[str, Any]) -> Layer:
    """Returns what a team's stored flags set. Flags are stored under the keys of a settings file."""
    return _flag_layer(json.dumps(flags))


@functools.lru_cache(maxsize=8)
def _flag_layer(flags: str) -> Layer:
    return parse_layer(FieldReader(json.loads(flags), SourceText("the options")))


def parse_layer(top: FieldReader) -> Layer:
    warnings = tuple(settings_parser.misspelling_warnings(top, FIELD_NAMES))
    return {"warnings": warnings, **settings_parser.read_values(top, DECLARED)}


def combine(*layers: Layer) -> Settings:
    """Returns the settings that result from merging `layers`, earliest first, over the defaults."""
    # An agent asks dozens of times for each request, and comparing costs far less than merging.
    for earlier, result in tuple(_last_combined):
        if earlier == layers:
            return result
    result = _combine(layers)
    _last_combined.appendleft((layers, result))
    return result


def _combine(layers: tuple[Layer, ...]) -> Settings:
    values: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            merge = append if name in _UNDECLARED_LISTS else DECLARED[name].merge
            values[name] = merge(values[name], value) if name in values else value
    top_level = {name: value for name, value in values.items() if not name.startswith(_SUBAGENTS)}
    nested = {name.removeprefix(_SUBAGENTS): value for name, value in values.items() if name not in top_level}
    return Settings(**top_level, subagents=SubagentSettings(**nested))
