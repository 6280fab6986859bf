"""The one gate that every tool call passes."""

from typing import Any

from claws_tui.errors import explain
from claws_tui.tools import schema
from claws_tui.tools.tool import Access, Call, Result, Tool


def call_tool(tool: Tool, call: Call, raw_input: Any) -> Result:
    """Never raises: a refusal or a failure is a result that says what to do instead."""
    try:
        arguments = raw_input if tool.access is Access.EXTERNAL else schema.conform(tool.schema, raw_input)
        call.host.starting()
        result = tool.run(call, arguments)
    except Exception as error:
        return Result(explain(error), is_error=True)
    return result if isinstance(result, Result) else Result(result)
