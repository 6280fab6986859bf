"""The /commands for sub-agents, and for binding the message box to one."""

import re
import time
from dataclasses import replace
from typing import Any

from claws_tui.config.choices import THINKING_LEVELS
from claws_tui.config.names import USER
from claws_tui.console import addressing
from claws_tui.console.asked import Asked, Command
from claws_tui.console.binding import Binding, parse_seconds
from claws_tui.console.outcome import Outcome
from claws_tui.errors import ClawsError
from claws_tui.state import runs
from claws_tui.team.settings import settings_for
from claws_tui.team.subagents import control, history, spawning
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
    word, rest = [*text.split(None, 1), "", ""][:2]
    return word, rest


def _subagents(asked: Asked) -> Outcome | str:
    team = asked.team
    action, arguments = _first_word(asked.argument)
    target, text = _first_word(arguments)
    match action or "list":
        case "list":
            return Outcome(_run_list(asked), "Sub-agents")
        case "info" if target:
            described = [control.describe(team, run).items() for run in control.find_runs(team, USER, arguments)]
            lines = (
                "\n".join(f"{key}: {head_and_tail(str(value), 2000)}" for key, value in each if value)
                for each in described
            )
            return Outcome("\n\n".join(lines), "Sub-agent")
        case "log" if target and (options := re.fullmatch(r"([0-9]{1,6})?\s*((?:--)?tools)?", text)):
            run = control.find_run(team, USER, target)
            return Outcome(history.history(team, run.name, int(options[1] or 0), bool(options[2])), run.title)
        case "send" | "steer" if text:
            return control.send(team, USER, target, text, steer=action == "steer")
        case "kill" if target:
            return control.kill(team, USER, arguments)
        case "spawn" if arguments:
            run = spawning.spawn(team, USER, _request(arguments))
            return f"Started {run.title} (run {run.id}). Its report comes to your inbox. {run.warning or ''}".strip()
        case _ if action in ACTIONS:
            raise ClawsError(f"Use /subagents {action} {ACTIONS[action]}.")
    raise ClawsError(f"/subagents has no action '{one_line(action, 30)}'. It has {listing(ACTIONS)}.")


def _request(text: str) -> spawning.Request:
    """Only the options at the start are parsed. The task is prose, and may hold any quote or dash."""
    given: dict[str, Any] = {}
    while found := _OPTION.match(text):
        name, value, text = found[1].replace("_", "-"), found[found.lastindex or 0], text[found.end() :]
        if name not in _SPAWN_OPTIONS:
            raise ClawsError(f"There is no option --{one_line(name, 30)}. /help subagents lists them.")
        if (choices := _SPAWN_OPTIONS[name]) and value not in choices:
            raise ClawsError(f"--{name} takes one of {listing(choices)}.")
        if name == "timeout":
            given["timeout_seconds"] = parse_seconds(value + "s" * value[-1:].isdigit())
        else:
            given[name.replace("-", "_")] = value
    return spawning.Request.from_input(given | {"task": text})


def _run_list(asked: Asked) -> str:
    return "\n".join(control.list_lines(asked.team, USER)) or "No sub-agents. /subagents spawn TASK starts one."


def _focus(asked: Asked) -> str:
    if not asked.argument:
        raise ClawsError("Name a sub-agent: /focus TARGET. /agents lists them.")
    name = addressing.find_agent(asked.view, asked.argument)
    limits, now = settings_for(asked.team).subagents, time.time()
    run = runs.run_file(asked.team, name).get() if addressing.is_subagent(name) else None
    if run and not run.takes_messages:
        raise ClawsError(f"{run.title} has ended. /subagents spawn --mode session TASK starts one that stays.")
    title = addressing.title_of(asked.view, name)
    asked.console.binding = binding = Binding(
        name, title, now, now, limits.idle_hours * 3600, limits.max_age_hours * 3600
    )
    return binding.describe()


def _bound(asked: Asked) -> Binding:
    if asked.console.binding is None:
        raise ClawsError("Nothing is focused. /focus TARGET binds the messages to a sub-agent.")
    return asked.console.binding


def _unfocus(asked: Asked) -> str:
    title, asked.console.binding = _bound(asked).title, None
    return f"Messages no longer go to {title}."


def _agents(asked: Asked) -> Outcome:
    binding = asked.console.binding
    return Outcome(f"{_run_list(asked)}\n{binding.describe() if binding else 'Nothing is focused.'}", "Sub-agents")


def _session(asked: Asked) -> str:
    limit, length = _first_word(asked.argument)
    if limit not in ("", "idle", "max-age"):
        raise ClawsError("Use /session idle TIME or /session max-age TIME, with a time such as 30m, 2h or off.")
    binding = _bound(asked)
    if length and limit == "idle":
        binding = replace(binding, idle_seconds=parse_seconds(length), last_used=time.time())
    elif length:
        binding = replace(binding, max_age_seconds=parse_seconds(length))
    asked.console.binding = binding
    return binding.describe()


COMMANDS = (
    Command("subagents", "[ACTION]", f"Sub-agents: {listing(ACTIONS)}", _subagents, _DETAILS),
    Command("agents", "", "List the sub-agents, and which is focused", _agents),
    Command("focus", "TARGET", "Send the next messages to a sub-agent", _focus),
    Command("unfocus", "", "Stop sending them there", _unfocus),
    Command("session", "idle|max-age TIME", "Set when the focus lapses: 30m, 2h, 1d or off", _session),
)
