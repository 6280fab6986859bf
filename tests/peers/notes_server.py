"""A small MCP server: on standard input and output, or with a port number, over HTTP on loopback."""

import os
import sys

import anyio
from mcp.server import MCPServer

server = MCPServer("notes")


@server.tool()
def look_up(word: str) -> str:
    """Look a word up."""
    return f"{word} {os.environ.get('GREETING')} key={os.environ.get('ANTHROPIC_API_KEY')} pid={os.getpid()}"


@server.tool()
async def dawdle() -> str:
    await anyio.sleep(600)
    return "late"


@server.tool()
async def wait_at(gate: str) -> str:
    """Make a file, and answer once it has been removed."""
    await anyio.Path(gate).touch()
    while await anyio.Path(gate).exists():
        await anyio.sleep(0.02)
    return "through"


@server.tool()
def forget() -> str:
    """Lose every HTTP session, as a restart does."""
    server.session_manager._server_instances.clear()
    return "forgotten"


@server.tool()
def crash() -> str:
    os._exit(1)


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
