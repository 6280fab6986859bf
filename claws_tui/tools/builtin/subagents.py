"""The tools that start, await and control sub-agents."""

import json
from typing import Literal

from pydantic import Field

from claws_tui.config.definitions import Definition
from claws_tui.errors import ClawsError
from claws_tui.state import control_messages, inbox, subagent_runs
from claws_tui.state.transcript_entries import (
    Facts,
)
from claws_tui.team.access import file_classification
from claws_tui.team.core import classification
from claws_tui.team.subagents import control, spawning, transcript_excerpt
from claws_tui.text import one_line
from claws_tui.tools.base import Access, Call, Result, Tool
from claws_tui.tools.inputs import ToolInput, WholeNumber


class SubagentSpawnInput(ToolInput):
    task: str = Field(description="All that it needs to know, and what to report")
    task_name: str | None = Field(default=None, description="A handle, such as scan_logs")
    label: str | None = Field(default=None, description="A title for the user's screen")
    agent: str | None = Field(default=None, description="An agent definition")
    model: str | None = Field(default=None, description="Yours unless set")
    thinking: Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    timeout_seconds: WholeNumber | None = None
    context: Literal["isolated", "fork"] | None = Field(
        default=None, description="fork gives it a copy of your conversation"
    )
    mode: Literal["run", "session"] = Field(default="run", description="session keeps it for follow-ups")
    cleanup: Literal["keep", "delete"] = Field(default="keep", description="delete archives it once it has reported")
    sandbox: Literal["inherit", "require"] = Field(
        default="inherit", description="require refuses if its shell cannot be confined"
    )


class SubagentsInput(ToolInput):
    action: Literal["list", "info", "history", "send", "steer", "kill", "agents"]
    target: str | None = Field(default=None, description="List number, run id, task_name, last or all")
    message: str = ""
    limit: WholeNumber | None = None
    include_tools: bool = False


def spawn(call: Call, arguments: SubagentSpawnInput) -> str:
    run = spawning.spawn(call.team, call.actor, spawning.SpawnRequest.from_input(arguments.as_json()))
    return json.dumps(spawning.acceptance(call.team, run))


def wait_for_reports(call: Call, arguments: ToolInput) -> Result:
    # Sub-agents are looked at first: one that reports in between is then in the inbox.
    if not subagent_runs.live_children(call.team, call.actor):
        if any(map(control_messages.wakes_agent, inbox.unread(call.team, call.actor))):
            return Result("Your sub-agents have ended. Their reports follow.")
        raise ClawsError("You have no live sub-agents, so there is nothing to wait for.")
    return Result("Your turn ends here. A report starts the next.", facts=Facts(yielded=True))


def _introduce(call: Call, definition: Definition) -> str:
    try:
        model = spawning.choose_model(call.team, call.actor, definition)[0]
    except ClawsError as error:
        model = f"cannot start: {error}"
    about = one_line(definition.description, 200)
    if definition.path:
        level = file_classification.level_of(call.team, definition.path)
        about = classification.for_reader(call.team, call.actor, level, about)
    return f"{definition.name} ({model}) {about}"


def manage(call: Call, arguments: SubagentsInput) -> str:
    team, actor = call.team, call.actor
    action = arguments.action
    if action == "list":
        return "\n".join(control.list_lines(team, actor)) or "You have no sub-agents."
    if action == "agents":
        return "\n".join(_introduce(call, each) for each in spawning.allowed_definitions(team, actor))
    target = arguments.target
    if not target:
        raise ClawsError(f"{action} needs a target: a list number, run id, key, task_name, last or all.")
    if action == "kill":
        return control.kill(team, actor, target)
    if action in ("send", "steer"):
        return control.send(team, actor, target, arguments.message, steer=action == "steer")
    if action == "info":
        return "\n".join(
            json.dumps(control.describe(team, run, actor)) for run in control.find_runs(team, actor, target)
        )
    run = control.find_run(team, actor, target)
    said = transcript_excerpt.history(team, run.name, arguments.limit, arguments.include_tools)
    return classification.redact_from(team, run.name, actor, said)


TOOLS = (
    Tool(
        "SubagentSpawn",
        "Start a sub-agent in the background for a job that stands alone, such as a search or a review. Returns at "
        "once; its report reaches you by itself. It works in your folder.",
        SubagentSpawnInput,
        spawn,
        Access.SUBAGENTS,
        headline=("task_name", "task"),
    ),
    Tool("SubagentYield", "End your turn until a sub-agent reports.", ToolInput, wait_for_reports, Access.SUBAGENTS),
    Tool(
        "Subagents",
        "Manage your sub-agents. send: a message for after its turn. steer: one for now. agents: the definitions "
        "that you may use. Never poll for a report.",
        SubagentsInput,
        manage,
        Access.SUBAGENTS,
        headline=("action", "target"),
    ),
)
