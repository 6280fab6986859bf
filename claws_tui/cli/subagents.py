"""The `claws subagents` commands."""

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import arg, command, switch
from claws_tui.config.enums import THINKING_LEVELS
from claws_tui.config.names import USER

_TARGET = arg("target", metavar="TARGET", help="a list number, run id, key, task name or prefix of one, last or all")
_MESSAGE = arg("message", metavar="TEXT", help="- reads standard input")
_TOOL = "use the Subagents tool"


@command("subagents list", "List the sub-agents that are not archived")
def list_runs(cli: Invocation) -> None:
    from claws_tui.team.subagents import control

    described = [control.describe(cli.team, run) for run in control.visible_runs(cli.team, USER)]
    cli.report(described, "\n".join(control.list_lines(cli.team, USER)) or "No sub-agents.")


@command("subagents info", "Show a sub-agent's status, cost and result", _TARGET)
def info(cli: Invocation) -> None:
    from claws_tui.team.subagents import control

    described = [control.describe(cli.team, run) for run in control.find_runs(cli.team, USER, cli.args.target)]
    text = "\n\n".join("\n".join(f"{key}: {value}" for key, value in each.items() if value) for each in described)
    cli.report(described if cli.args.target == "all" else described[0], text)


@command(
    "subagents log",
    "Show a sub-agent's conversation",
    _TARGET,
    arg("--limit", type=int, metavar="N", help="the last N entries"),
    switch("--tools", "include tool calls and results"),
)
def log(cli: Invocation) -> None:
    from claws_tui.team.subagents import control, transcript_excerpt

    run = control.find_run(cli.team, USER, cli.args.target)
    text = transcript_excerpt.history(cli.team, run.name, cli.args.limit, cli.args.tools)
    cli.report({"run_id": run.id, "history": text}, text)


@command("subagents send", "Give a sub-agent a message for after its turn", _TARGET, _MESSAGE, instead=_TOOL)
def send(cli: Invocation) -> None:
    from claws_tui.team.subagents import control

    cli.done(control.send(cli.team, USER, cli.args.target, cli.text(cli.args.message)))


@command("subagents steer", "Redirect a sub-agent now", _TARGET, _MESSAGE, instead=_TOOL)
def steer(cli: Invocation) -> None:
    from claws_tui.team.subagents import control

    cli.done(control.send(cli.team, USER, cli.args.target, cli.text(cli.args.message), steer=True))


@command("subagents kill", "End a sub-agent, its descendants and their commands", _TARGET, instead=_TOOL)
def kill(cli: Invocation) -> None:
    from claws_tui.team.subagents import control

    cli.done(control.kill(cli.team, USER, cli.args.target))


@command(
    "subagents spawn",
    "Start a sub-agent; its report comes to your inbox",
    arg("task", metavar="TASK", help="- reads standard input"),
    arg("--task-name", metavar="NAME", help="a handle for it"),
    arg("--label", metavar="TEXT"),
    arg("--agent", metavar="NAME", help="an agent definition"),
    arg("--thinking", choices=list(THINKING_LEVELS)),
    arg("--timeout", type=int, metavar="S"),
    arg("--context", choices=["isolated", "fork"], help="fork copies the lead's conversation"),
    arg("--mode", choices=["run", "session"], help="session keeps it for follow-ups"),
    arg("--cleanup", choices=["keep", "delete"]),
    arg("--sandbox", choices=["inherit", "require"]),
    instead="use the SubagentSpawn tool",
)
def spawn(cli: Invocation) -> None:
    from claws_tui.team.core.settings import store_options
    from claws_tui.team.subagents import spawning

    args = cli.args
    options = cli.options
    given = vars(args) | {"task": cli.text(args.task), "model": options.pop("model", None)}
    request = spawning.SpawnRequest.from_input(given | {"timeout_seconds": args.timeout})
    if options:
        store_options(cli.team, options)
    run = spawning.spawn(cli.team, USER, request)
    text = " ".join(filter(None, [f"accepted: run {run.id}, key {run.key}", run.warning]))
    cli.report(spawning.acceptance(cli.team, run), text)
