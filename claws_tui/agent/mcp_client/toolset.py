"""The tools that one of our agents has from MCP servers."""

import asyncio
import contextlib
import importlib
from typing import TYPE_CHECKING

from claws_tui.agent.core.awake_timeout import awake_timeout
from claws_tui.agent.core.context import AgentContext
from claws_tui.config.mcp_server_spec import McpServer
from claws_tui.config.mcp_servers import servers_for
from claws_tui.team.access import repo_trust
from claws_tui.text import listing
from claws_tui.tools.base import Tool

if TYPE_CHECKING:
    from claws_tui.agent.mcp_client.connection import McpConnection

# How long a first request waits for a server. One that takes longer joins a later request.
FIRST_WAIT_SECONDS = 4


def _is_our_own(server: McpServer) -> bool:
    """Returns whether the server is `claws mcp`, which would only repeat the tools that the agent has."""
    words = (server.program.command.rpartition("/")[2], *server.program.args) if server.program else ()
    return "mcp" in words and not {"claws", "claws_tui"}.isdisjoint(words)


class McpTools:
    def __init__(self, context: AgentContext) -> None:
        self._context = context
        self._connections: dict[str, McpConnection] = {}
        self._reported: set[str] = set()
        self._left_out: set[str] = set()

    def tools(self) -> list[Tool]:
        tools = {tool.name: tool for name in sorted(self._connections) for tool in self._connections[name].tools}
        return [tool for tool in tools.values() if tool.name not in self._left_out]

    def leave_out(self, name: str, why: str) -> bool:
        """Stops offering a tool that the model's API refuses. Returns False if it is no MCP server's."""
        if name not in (tool.name for tool in self.tools()):
            return False
        self._left_out.add(name)
        self._report(f"The tool {name} is left out. {why}")
        return True

    def _report(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self._context.log.problem(problem)

    def _wanted(self) -> dict[str, McpServer]:
        context = self._context
        users, projects, problems = servers_for(context.team.workspace, context.definition)
        if projects and not repo_trust.is_trusted(context.team):
            problems.append(f"The project's MCP servers ({listing(projects)}) are not started until `claws trust`.")
            projects = {}
        for problem in problems:
            self._report(problem)
        return {name: server for name, server in (users | projects).items() if not _is_our_own(server)}

    async def refresh(self) -> None:
        """Starts new servers, stops removed ones, and retries failed ones without waiting. It runs before each turn."""
        wanted = self._wanted()
        for name in [name for name, connection in self._connections.items() if wanted.get(name) != connection.server]:
            await self._connections.pop(name).close()
        for connection in self._connections.values():
            connection.start()
        new = [server for name, server in wanted.items() if name not in self._connections]
        if not new:
            return
        self._context.working("starting MCP servers")
        # The library is slow to load, and control messages must be answered meanwhile.
        await asyncio.to_thread(importlib.import_module, "claws_tui.agent.mcp_client.connection")
        from claws_tui.agent.mcp_client.connection import McpConnection

        connections = {server.name: McpConnection(self._context, server, self._report) for server in new}
        self._connections |= connections
        with contextlib.suppress(TimeoutError):
            async with awake_timeout(FIRST_WAIT_SECONDS):
                await asyncio.wait([connection.start() for connection in connections.values()])
        for name, connection in connections.items():
            if connection.is_starting:
                self._report(f"The MCP server {name} is slow to start. Its tools join when it is ready.")

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))
