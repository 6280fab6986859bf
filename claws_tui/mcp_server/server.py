"""Serving the team tools over MCP, on standard input and output."""

import asyncio
import threading
from typing import Any

import mcp.types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from claws_tui import __version__
from claws_tui.agent.core.mcp_results import SERVER_NAME
from claws_tui.mcp_server.caller import Caller

_READ_ONLY = ("TeamStatus", "TeamTaskList")
_FOR_A_CLIENT = (
    "These tools run a team of coding agents in {workspace}; you act as {name}. Create a team with TeamCreate, add "
    "tasks with TeamTaskCreate, and start each teammate with SpawnTeammate. Nothing is pushed to you, whatever a "
    "tool's description says: follow the team with TeamStatus, TeamTaskList and CheckInbox. For an answer, ask the "
    "agent to send it to {name} with SendMessage. The team goes on after you disconnect, until TeamControl stops it."
)


async def serve(caller: Caller) -> None:
    """Serves the caller's tools until standard input ends."""

    async def list_tools(context: Any, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=caller.schema_of(tool),
                annotations=types.ToolAnnotations(read_only_hint=tool.name in _READ_ONLY),
                # Claude Code would otherwise show a teammate these only after it had searched for them.
                _meta={"anthropic/alwaysLoad": True} if caller.is_agent else None,
            )
            for tool in caller.tools()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        cancel = threading.Event()
        try:
            result = await asyncio.to_thread(caller.call, params.name, params.arguments or {}, cancel)
        finally:
            cancel.set()
        text = result.text.encode(errors="replace").decode()
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=result.is_error)

    about = None if caller.is_agent else _FOR_A_CLIENT.format(workspace=caller.team.workspace, name=caller.name)
    server: Server[Any] = Server(
        SERVER_NAME, version=__version__, instructions=about, on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
