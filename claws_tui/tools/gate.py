"""The one gate that every tool call passes."""

from typing import Any

from claws_tui.errors import ClawsError, explain
from claws_tui.shell.hooks import Event
from claws_tui.team import hooks
from claws_tui.tools import schema
from claws_tui.tools.tool import Access, Call, Input, Result, Tool


def authorise(tool: Tool, call: Call, arguments: Input) -> None:
    """Returns once the call is allowed. Raises ClawsError if it is not."""
    facts = {"tool_name": tool.name, "tool_input": arguments}
    if reason := hooks.fire(call.team, call.actor, Event.PRE_TOOL_USE, facts, call.cancel).block:
        raise ClawsError(f"A PreToolUse hook blocked this call: {reason}")


def call_tool(tool: Tool, call: Call, raw_input: Any) -> Result:
    """Never raises: a refusal or a failure is a result that says what to do instead."""
    try:
        arguments = raw_input if tool.access is Access.EXTERNAL else schema.conform(tool.schema, raw_input)
        authorise(tool, call, arguments)
        call.host.starting()
        result = tool.run(call, arguments)
    except Exception as error:
        return Result(explain(error), is_error=True)
    return result if isinstance(result, Result) else Result(result)
