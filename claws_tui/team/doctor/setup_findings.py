"""What in the user's and the project's set-up has no effect in claws, for `claws doctor`."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from claws_tui.config import command_files, instructions, parsers, settings
from claws_tui.config.definitions import Definition, definition_files, is_readme, load_definitions
from claws_tui.config.skills import load_skills, skill_files
from claws_tui.config.tool_names import MCP_PREFIX, same_tool
from claws_tui.errors import ClawsError
from claws_tui.policy import rules
from claws_tui.repo import git
from claws_tui.shell import hooks
from claws_tui.shell.hooks import Hook, HookEvent
from claws_tui.state.folder import TeamFolder
from claws_tui.team.doctor.findings import Found, Severity, readable_settings
from claws_tui.text import one_line

# What is read in a project's `.claude/`. The scripts in `hooks/` are run by the hooks that name them.
_READ = ("settings.json", "settings.local.json", "CLAUDE.md", "agents", "commands", "skills", "rules", "hooks")
# The rest of `~/.claude/` is mostly Claude Code's own state, so only these are worth a word.
_UNREAD_AT_HOME = ("output-styles", "plugins", "keybindings.json")
_NOTIFICATIONS = ("permission_prompt", "idle_prompt")


def check(team: TeamFolder, tools: Collection[str], commands: Collection[str]) -> Found:
    """`tools` and `commands` are the names of the built-in ones."""
    workspace = team.workspace
    claude_code = readable_settings(team).claude_code
    sentences = [
        *_in_settings(workspace, tools, claude_code),
        *_in_definitions(workspace, tools),
        *_in_commands(workspace, commands, claude_code),
        *_unread_files(workspace, claude_code),
    ]
    for sentence in dict.fromkeys(sentences):
        yield Severity.WARNING, sentence.replace(f"{workspace}/", "")


def _joined(names: Iterable[object]) -> str:
    """Returns every name, however many there are: none may go unsaid."""
    return ", ".join(dict.fromkeys(one_line(str(name), 300) for name in names))


def _lacked(written: Iterable[str], tools: Collection[str]) -> list[str]:
    """Returns those of the rules or names that are about no tool of ours. An MCP server may offer any."""
    return [each for each in written if tools and not _is_tool(rules.parse(each).tool, tools)]


def _is_tool(name: str, tools: Collection[str]) -> bool:
    return name.lower().startswith(MCP_PREFIX) or any(same_tool(name, tool) for tool in tools)


def _in_settings(workspace: Path, tools: Collection[str], claude_code: bool) -> Iterator[str]:
    layers = {path: settings.read_layer(path) for path in (settings.user_file(), settings.project_file(workspace))}
    for file in settings.claude_files(workspace) if claude_code else ():
        layers[file.path] = file.layer
        if file.ignored:
            yield f"{file.path}: not honoured: {_joined(file.ignored)}."
    for path, layer in layers.items():
        limits = [rule for name in ("deny", "ask", "claude_ask") for rule in layer.get(name, ())]
        # A deny rule for `Skill` keeps the skill out of the prompt.
        skill_denials = [rule.written for rule in rules.about("Skill", layer.get("deny", ()))]
        lists = [rule for name in ("allow", "allowed_tools", "disallowed_tools") for rule in layer.get(name, ())]
        if lacked := [rule for rule in _lacked([*limits, *lists], tools) if rule not in skill_denials]:
            yield f"{path}: claws has no tool for: {_joined(lacked)}."
        if idle := [rule for rule in limits if rules.parse(rule).input_name in rules.CONTENT_INPUTS]:
            yield f"{path}: {_joined(idle)} can match nothing. Leave the input's name out."
        for section in layer.get("hooks", ()):
            yield from hooks.not_honoured(section)
            for hook in hooks.parse([section]):
                if unmatched := _never_matched(hook, tools):
                    yield f"{path}: a {hook.event} hook waits for what claws does not have: {_joined(unmatched)}."


def _never_matched(hook: Hook, tools: Collection[str]) -> list[str]:
    if hook.event is HookEvent.NOTIFICATION:
        return [name for name in hook.listed_names if name not in _NOTIFICATIONS]
    return _lacked(hook.listed_names, tools) if hook.event in hooks.TOOL_EVENTS else []


def _in_definitions(workspace: Path, tools: Collection[str]) -> Iterator[str]:
    definitions, _ = load_definitions(workspace)
    skills, _ = load_skills(workspace)
    for definition in definitions.values():
        yield from _in_definition(definition, tools)
        if missing := [name for name in definition.skills if name not in skills]:
            yield f"{definition.path} names skills that are not there: {_joined(missing)}."
    yield from _ignored_keys((each.path, each.ignored) for each in definitions.values())
    used = {each.path for each in definitions.values()}
    if unused := [path for path in definition_files(workspace) if path not in used and not is_readme(path)]:
        yield f"These define no agent, for a mistake or because a later file has the name: {_joined(unused)}."


def _in_definition(definition: Definition, tools: Collection[str]) -> Iterator[str]:
    lacked = _lacked(definition.tools or (), tools)
    if lacked and len(lacked) == len(definition.tools or ()):
        yield f"{definition.path} is left with none of its tools, since claws has no {_joined(lacked)}."
    elif lacked:
        yield f"{definition.path}: claws has no tool for: {_joined(lacked)}."


def _ignored_keys(files: Iterable[tuple[Path | None, Iterable[str]]]) -> Iterator[str]:
    by_key = defaultdict(list)
    for path, keys in files:
        for key in keys:
            by_key[key].append(path)
    for key, paths in by_key.items():
        yield f"The key '{one_line(key, 40)}' is not honoured in: {_joined(paths)}."


def _in_commands(workspace: Path, built_in: Collection[str], claude_code: bool) -> Iterator[str]:
    found, problems = command_files.load_commands(workspace, claude_code=claude_code)
    yield from problems
    yield from load_skills(workspace)[1]
    yield from _ignored_keys((each.path, each.ignored) for each in found.values())
    for name in (name for name in found if name in built_in and found[name].is_invocable):
        yield f"{found[name].path}: /{name} is a command of claws' own, which wins. Rename the file to use it."
    for base in parsers.shared_folders(workspace):
        replaced = [path for name, path in command_files.files_in(base) if name in found and found[name].path != path]
        if replaced:
            yield f"A later file has the /command of: {_joined(replaced)}."
        skills = {path.parent for path in skill_files(base)}
        entries = parsers.files_matching(base / "skills", "[!.]*")
        if broken := [path for path in entries if path not in skills and not is_readme(path)]:
            yield f"These are not skills, since a skill is a folder with a SKILL.md: {_joined(broken)}."


def _unread_files(workspace: Path, claude_code: bool) -> Iterator[str]:
    users = Path.home() / ".claude"
    if not claude_code:
        if users.is_dir() or (workspace / ".claude").is_dir():
            yield "Claude Code's settings, commands, rules and personal instructions are not read: claudeCode is false."
        return
    unread = [users / name for name in _UNREAD_AT_HOME if (users / name).exists()]
    if workspace != Path.home():
        unread += [path for path in parsers.files_matching(workspace / ".claude", "[!.]*") if path.name not in _READ]
    for name in ("agents", "commands", "rules"):
        files = filter(Path.is_file, parsers.files_matching(workspace / ".claude" / name, "**/[!.]*"))
        unread += [path for path in files if path.suffix.lower() != ".md"]
    if elsewhere := os.environ.get("CLAUDE_CONFIG_DIR"):
        unread.append(Path(elsewhere))
    if unread := unread + _in_subfolders(workspace):
        yield f"claws does not read these, though an agent may: {_joined(unread)}."
    for path in instructions.claude_files(workspace):
        try:
            instructions.read_claude_file(path)
        except ClawsError as error:
            yield f"{error} Agents are not told of it."


def _in_subfolders(workspace: Path) -> list[Path]:
    """Returns the tracked instructions and `.claude/` folders below the top of the workspace."""
    if not (workspace / ".git").exists():
        return []
    patterns = ("*/CLAUDE.md", "*/AGENTS.md", "*/.claude/*", ":!.claude")
    names = filter(None, git.run(workspace, "ls-files", "-z", "--", *patterns).split("\0"))
    return [Path("".join(name.partition("/.claude/")[:2])) for name in names]
