"""The table of /commands, and those that concern one agent or the team."""

import difflib
import re

from claws_tui.config.names import USER
from claws_tui.console import addressing, subagent_commands
from claws_tui.console.asked import Asked, Command
from claws_tui.console.outcome import Outcome
from claws_tui.errors import ClawsError
from claws_tui.state import agents, runs
from claws_tui.state.agents import AgentState
from claws_tui.state.approvals import Approval
from claws_tui.team import approvals, mail, pausing, permissions, steering, stopping, tmux
from claws_tui.team.settings import model_for
from claws_tui.team.subagents import control
from claws_tui.text import count, listing, money, one_line, table

# `/etc/hosts` is not a command, so a message may start with it.
_COMMAND = re.compile(r"\s*/([A-Za-z?][\w-]*)(?:\s+(.*))?", re.DOTALL)
ADDRESSING_HELP = (
    ("@name text", "Send to someone else; so does `send to name: text`"),
    ("@all text", "Send to everyone"),
    ("@name", "Address the next messages to them"),
    ("@name /command", "Run a command on them"),
    ("//text", "Send a message that starts with /"),
)


def parse(text: str) -> tuple[Command, str] | None:
    """The command in `text` and what follows it, or None if it is a message."""
    found = _COMMAND.fullmatch(text)
    return (find(found[1]), (found[2] or "").strip()) if found else None


def find(word: str) -> Command:
    word = {"exit": "quit", "?": "help", "new": "clear"}.get(word.lower(), word.lower())
    if word not in COMMANDS:
        guess = "".join(f" Did you mean /{near}?" for near in difflib.get_close_matches(word, COMMANDS, 1))
        raise ClawsError(f"There is no command /{one_line(word, 30)}.{guess} /help lists them; // sends a plain /.")
    return COMMANDS[word]


def help_text() -> str:
    return "\n".join(table(HELP_ROWS))


def _help(asked: Asked) -> Outcome:
    if not asked.argument:
        return Outcome(action="help")
    command = find(asked.argument.removeprefix("/"))
    return Outcome(f"{command.help}.\n{command.details}".strip(), command.usage)


def _team(asked: Asked) -> Outcome:
    if asked.view.folder and asked.argument != "list" and tmux.has_view_elsewhere(asked.view.folder):
        return Outcome(action="tmux")
    team = asked.view.overview()
    rows = [
        (
            one_line(agent.name),
            agent.state if agent.state is AgentState.FAILED or not agent.needs_user else "needs you",
            f"#{one_line(agent.current_task)}" if agent.current_task else "",
            money(agent.usage.cost_usd),
            one_line(agent.role, 40),
        )
        for agent in team.agents
    ]
    return Outcome("\n".join(table(rows)), one_line(f"{team.name} · {team.state} · {team.spending}"))


def _model(asked: Asked) -> str:
    if asked.argument:
        return steering.set_model(asked.team, asked.agent, asked.argument)
    return f"{asked.title} uses {model_for(asked.team, asked.agent)}. /model NAME switches it."


def _tools(asked: Asked) -> Outcome:
    tools = agents.activity_file(asked.team, asked.agent).get().tools
    if not tools:
        return Outcome(f"{asked.title} has not listed its tools yet. It does when it starts.")
    return Outcome(", ".join(tools), f"{asked.title} has {count(len(tools), 'tool')}")


def _mode(asked: Asked) -> str:
    if asked.argument:
        permissions.set_mode(asked.team, USER, asked.agent, asked.argument)
    return f"{asked.title} is in {permissions.mode_of(asked.team, asked.agent)} mode."


def _stop(asked: Asked) -> str:
    team = asked.team
    name = addressing.resolve(asked.view, asked.argument.removeprefix("@")) if asked.argument else asked.recipient
    if addressing.is_subagent(name):
        return control.kill(team, USER, name)
    names = [agent.name for agent in asked.view.overview().agents] if name == mail.EVERYONE else [name]
    live = [run for run in runs.listed_runs(team) if run.live]
    # The turn ends first, or it could start another sub-agent behind our back.
    running = [each for each in names if agents.is_running(team, each)]
    idle = [each for each in running if stopping.has_no_turn(team, each)]
    for each in running:
        stopping.interrupt(team, USER, each)
    if name == mail.EVERYONE:
        control.kill_all(team, USER)
    else:
        control.kill_children(team, name)
    killed = [run.title for run in live if runs.run_file(team, run.name).get().killed]
    if not (running or killed):
        raise ClawsError(
            f"There is nothing to stop: {listing(names)} {'is' if len(names) == 1 else 'are'} not running."
        )
    done = {"Interrupted": [each for each in running if each not in idle], "Killed": killed, "Idle already:": idle}
    return " ".join(f"{verb} {listing(who)}." for verb, who in done.items() if who)


def _steer(asked: Asked) -> str:
    if not asked.argument:
        raise ClawsError("Say what to do instead: /steer TEXT.")
    if addressing.is_subagent(asked.agent):
        return control.send(asked.team, USER, asked.agent, asked.argument, steer=True)
    return steering.steer(asked.team, asked.agent, asked.argument)


def _pause(asked: Asked) -> str:
    paused = pausing.pause(asked.team, USER)
    return f"{'Paused the team' if paused else 'The team is paused already'}. /resume lets it go on."


def _resume(asked: Asked) -> Outcome:
    if asked.argument and not re.fullmatch(r"\$?[0-9]*\.?[0-9]+", asked.argument):
        raise ClawsError(f"'{one_line(asked.argument, 30)}' is not a budget. Give dollars: /resume 20.")
    options = {"budgetUsd": float(asked.argument.removeprefix("$"))} if asked.argument else {}
    started, errors = pausing.resume(asked.team, USER, options)
    done = "Resumed the team." + (f" Started {listing(started)} again." if started else "")
    return Outcome("\n".join([done, *errors]), is_error=bool(errors))


def _request(asked: Asked) -> Approval:
    """Only the recipient's own, which is the one that is on screen."""
    waiting = approvals.pending(asked.team)
    if request := next((each for each in waiting if each.agent == asked.agent), None):
        return request
    others = listing(addressing.title_of(asked.view, each.agent) for each in waiting)
    advice = f" Waiting: {others}. /open NAME shows what one asks." if waiting else ""
    raise ClawsError(f"{asked.title} is not waiting for your approval.{advice}")


def _approve(asked: Asked) -> str:
    if asked.argument not in ("", "always"):
        raise ClawsError("Use /approve, or /approve always.")
    return approvals.approve(asked.team, USER, _request(asked).id, always=bool(asked.argument))


def _deny(asked: Asked) -> str:
    return approvals.deny(asked.team, USER, _request(asked).id, asked.argument or None)


def _open(asked: Asked) -> Outcome:
    name = addressing.find_agent(asked.view, asked.argument) if asked.argument else asked.agent
    return Outcome(action="open_agent", argument=name)


COMMANDS = {
    command.name: command
    for command in (
        Command("team", "[list]", "Show the roster, or attach to the tmux view if there is one", _team),
        Command("model", "[MODEL]", "Show or switch the recipient's model", _model),
        Command("mode", "[MODE]", "Show or set its permission mode: plan, ask, acceptEdits or auto", _mode),
        Command("tools", "", "List its tools", _tools),
        Command("clear", "", "Start it on a new conversation", lambda a: steering.clear(a.team, a.agent)),
        Command("compact", "", "Have it summarise its conversation", lambda a: steering.compact(a.team, a.agent)),
        Command("steer", "TEXT", "Cut short what it is doing, and tell it this", _steer),
        Command("stop", "[NAME|all]", "End its turn and kill its sub-agents", _stop),
        Command("approve", "[always]", "Allow what it is asking to do", _approve),
        Command("deny", "[REASON]", "Refuse what it is asking to do", _deny),
        Command("pause", "", "Hold the whole team", _pause),
        Command("resume", "[USD]", "Let the team go on, with a new budget if you give one", _resume),
        *subagent_commands.COMMANDS,
        Command("open", "[NAME]", "Show an agent's or a sub-agent's log", _open),
        Command("help", "[COMMAND]", "List the commands, or explain one", _help),
        Command("quit", "", "Leave", lambda asked: Outcome(action="leave")),
    )
}
HELP_ROWS = [*ADDRESSING_HELP, *((command.usage, command.help) for command in COMMANDS.values())]
