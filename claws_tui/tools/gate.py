"""The one gate that every tool call passes."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from claws_tui.errors import ClawsError, explain
from claws_tui.shell.hooks import Event
from claws_tui.state.taint import taint_of
from claws_tui.team import classification, classified_files, hooks
from claws_tui.team.commands import Terms
from claws_tui.tools import consent, envelope
from claws_tui.tools.inputs import ToolInput
from claws_tui.tools.judging import judge
from claws_tui.tools.tool import Access, Call, Result, Tool


@dataclass(frozen=True)
class Pass:
    terms: Terms
    # What a hook wants the model to know.
    context: str | None


def authorise(tool: Tool, call: Call, arguments: ToolInput) -> Pass:
    """Returns once the call is allowed, which may take the user's answer. Raises ClawsError if it is not."""
    team, actor = call.team, call.actor
    hooked = hooks.fire(team, actor, Event.PRE_TOOL_USE, _facts(tool, call, arguments), call.cancel)
    if hooked.block:
        raise ClawsError(f"A PreToolUse hook blocked this call: {hooked.block}")
    ruling, lifted = judge(tool, call, arguments), False
    if hooked.permission == "ask" or (ruling.asks and hooked.permission != "allow"):

        def still_asks() -> bool:
            return judge(tool, call, arguments).asks or hooked.permission == "ask"

        lifted = consent.obtain(tool, call, arguments, ruling, still_asks) and ruling.lifts_sandbox
        # The wait may have been long: a rule, a link or a file's level can have changed.
        ruling = judge(tool, call, arguments)
    classification.raise_taint(team, actor, ruling.level, str(ruling.path))
    if ruling.path and tool.access is Access.EDIT:
        classified_files.mark(team, actor, ruling.path)
    confined = not (lifted and ruling.lifts_sandbox)
    return Pass(Terms(confined, ruling.read_only, taints=True), hooked.context)


def call_tool(tool: Tool, call: Call, raw_input: Any) -> Result:
    """Never raises: a refusal or a failure is a result that says what to do instead."""
    try:
        arguments = tool.input_type.parse(raw_input)
        taint = taint_of(call.team, call.actor)
        granted = authorise(tool, call, arguments)
        call.host.starting()
        outcome = tool.run(replace(call, terms=granted.terms, denied=tool.denied), arguments)
    except Exception as error:
        return Result(explain(error), is_error=True)
    result = outcome if isinstance(outcome, Result) else Result(outcome)
    now = taint_of(call.team, call.actor)
    rise = f"Your level is now {now}, and agents below it cannot get your words or files." if now is not taint else None
    said = (rise, granted.context, _afterwards(tool, call, arguments, result))
    notes = [envelope.notice(note) for note in said if note]
    return replace(result, text="\n".join([result.text, *notes])) if notes else result


def _facts(tool: Tool, call: Call, arguments: ToolInput) -> dict[str, Any]:
    return {"tool_name": tool.name, "tool_input": arguments.as_json(), "tool_use_id": call.id}


def _afterwards(tool: Tool, call: Call, arguments: ToolInput, result: Result) -> str | None:
    """The call has happened, so its result is kept whatever becomes of the hooks."""
    facts = _facts(tool, call, arguments) | {"tool_response": {"text": result.text, "is_error": result.is_error}}
    with contextlib.suppress(ClawsError, OSError):
        hooked = hooks.fire(call.team, call.actor, Event.POST_TOOL_USE, facts, call.cancel)
        if hooked.block:
            call.host.show_notice(f"A PostToolUse hook objects: {hooked.block}")
        return f"The call was made, but a PostToolUse hook objects: {hooked.block}" if hooked.block else hooked.context
    return None
