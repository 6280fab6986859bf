"""The /commands for sub-agents, and for binding the message box to one."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from claws_tui.config.enums import THINKING_LEVELS
from claws_tui.config.names import USER
from claws_tui.console import addressing
from claws_tui.console.command import CommandContext, SlashCommand
from claws_tui.console.focus import Focus, parse_seconds
from claws_tui.console.result import LineResult
from claws_tui.errors import ClawsError
from claws_tui.state import subagent_runs
from claws_tui.team.core.settings import settings_for
from claws_tui.team.subagents import control, spawning, transcript_excerpt
from claws_tui.text import head_and_tail, listing, one_line

ACTIONS = {
    "list": "",
    "info": "TARGET",
    "log": "TARGET [N] [tools]",
    "send": "TARGET TEXT",
    "steer": "TARGET TEXT",
    "kill": "TARGET",
    "spawn": "[--OPTION VALUE]... TASK",
}
# The options of `claws subagents spawn`, each with its choices if it has any.
_SPAWN_OPTIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("task-name", "label", "agent", "model", "timeout"), ()),
    "thinking": tuple(THINKING_LEVELS),
    "context": ("isolated", "fork"),
    "mode": ("run", "session"),
    "cleanup": ("keep", "delete"),
    "sandbox": ("inherit", "require"),
}
_OPTION = re.compile(r"""--([a-z_-]+)[= ]\s*(?:"([^"]*)"|'([^']*)'|(\S+))\s*""")
_DETAILS = "\n".join(
    [
        *(f"/subagents {action} {arguments}".strip() for action, arguments in ACTIONS.items()),
        "A TARGET is a list number, run id, key, task name or prefix of one, last or all.",
        f"The options of spawn are {listing(f'--{name}' for name in _SPAWN_OPTIONS)}.",
    ]
)


def _first_word(text: str) -> tuple[str, str]:
    """Returns the first word of `text` and the rest. Either may be empty."""
    word, rest = [*text.split(None, 1), "", ""][:2]
    return word, rest


def _subagents(context: CommandContext) -> LineResult | str:
    team = context.team
    action, arguments = _first_word(context.argument)
    target, text = _first_word(arguments)
    match action or "list":
        case "list":
            return LineResult(_run_list(context), "Sub-agents")
        case "info" if target:
            descriptions = [_describe(control.describe(team, run)) for run in control.find_runs(team, USER, arguments)]
            return LineResult("\n\n".join(descriptions), "Sub-agent")
        case "log" if target and (options := re.fullmatch(r"([0-9]{1,6})?\s*((?:--)?tools)?", text)):
            run = control.find_run(team, USER, target)
            return LineResult(
                transcript_excerpt.history(team, run.name, int(options[1] or 0), bool(options[2])), run.title
            )
        case "send" | "steer" if text:
            return control.send(team, USER, target, text, steer=action == "steer")
        case "kill" if target:
            return control.kill(team, USER, arguments)
        case "spawn" if arguments:
            run = spawning.spawn(team, USER, _spawn_request(arguments))
            return f"Started {run.title} (run {run.id}). Its report comes to your inbox. {run.warning or ''}".strip()
        case _ if action in ACTIONS:
            raise ClawsError(f"Use /subagents {action} {ACTIONS[action]}.")
    raise ClawsError(f"/subagents has no action '{one_line(action, 30)}'. It has {listing(ACTIONS)}.")


def _describe(facts: Mapping[str, object]) -> str:
    return "\n".join(f"{key}: {head_and_tail(str(value), 2000)}" for key, value in facts.items() if value)


def _spawn_request(text: str) -> spawning.SpawnRequest:
    """Parses the options at the start of `text`. The rest is the task: prose, which may hold any quote or dash."""
    given: dict[str, Any] = {}
    while found := _OPTION.match(text):
        name = found[1].replace("_", "-")
        value = found[found.lastindex or 0]
        text = text[found.end() :]
        if name not in _SPAWN_OPTIONS:
            raise ClawsError(f"There is no option --{one_line(name, 30)}. /help subagents lists them.")
        choices = _SPAWN_OPTIONS[name]
        if choices and value not in choices:
            raise ClawsError(f"--{name} takes one of {listing(choices)}.")
        if name == "timeout":
            # A bare number is seconds here, as it is for `claws subagents spawn`.
            given["timeout_seconds"] = parse_seconds(f"{value}s" if value[-1:].isdigit() else value)
        else:
            given[name.replace("-", "_")] = value
    return spawning.SpawnRequest.from_input(given | {"task": text})


def _run_list(context: CommandContext) -> str:
    return "\n".join(control.list_lines(context.team, USER)) or "No sub-agents. /subagents spawn TASK starts one."


def _focus(context: CommandContext) -> str:
    if not context.argument:
        raise ClawsError("Name a sub-agent: /focus TARGET. /agents lists them.")
    name = addressing.find_agent(context.view, context.argument)
    limits = settings_for(context.team).subagents
    run = subagent_runs.run_file(context.team, name).get() if addressing.is_subagent(name) else None
    if run and not run.takes_messages:
        raise ClawsError(f"{run.title} has ended. /subagents spawn --mode session TASK starts one that stays.")
    title = addressing.title_of(context.view, name)
    now = time.time()
    focus = Focus(name, title, now, now, limits.idle_hours * 3600, limits.max_age_hours * 3600)
    context.state.focus = focus
    return focus.describe()


def _require_focus(context: CommandContext) -> Focus:
    if context.state.focus is None:
        raise ClawsError("Nothing is focused. /focus TARGET binds the messages to a sub-agent.")
    return context.state.focus


def _unfocus(context: CommandContext) -> str:
    title = _require_focus(context).title
    context.state.focus = None
    return f"Messages no longer go to {title}."


def _agents(context: CommandContext) -> LineResult:
    focus = context.state.focus
    return LineResult(f"{_run_list(context)}\n{focus.describe() if focus else 'Nothing is focused.'}", "Sub-agents")


def _session(context: CommandContext) -> str:
    limit, length = _first_word(context.argument)
    if limit not in ("", "idle", "max-age"):
        raise ClawsError("Use /session idle TIME or /session max-age TIME, with a time such as 30m, 2h or off.")
    focus = _require_focus(context)
    if length and limit == "idle":
        focus = replace(focus, idle_seconds=parse_seconds(length), last_used=time.time())
    elif length:
        focus = replace(focus, max_age_seconds=parse_seconds(length))
    context.state.focus = focus
    return focus.describe()


COMMANDS = (
    SlashCommand("subagents", "[ACTION]", f"Sub-agents: {listing(ACTIONS)}", _subagents, _DETAILS),
    SlashCommand("agents", "", "List the sub-agents, and which is focused", _agents),
    SlashCommand("focus", "TARGET", "Send the next messages to a sub-agent", _focus),
    SlashCommand("unfocus", "", "Stop sending them there", _unfocus),
    SlashCommand("session", "idle|max-age TIME", "Set when the focus lapses: 30m, 2h, 1d or off", _session),
)
