"""`claws mcp`: the team tools for any MCP client."""

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import arg, command


# An agent's shell may run it, but only as that agent; see `caller_for`.
@command(
    "mcp",
    "Serve the team tools over MCP, on standard input and output",
    arg("--as", dest="actor", metavar="NAME", help="act as the lead or this teammate, and not as the user"),
)
def serve(cli: Invocation) -> None:
    import asyncio

    from claws_tui.mcp_server.caller import caller_for

    caller = caller_for(cli.team, cli.args.actor, cli.options)
    from claws_tui.mcp_server import server

    asyncio.run(server.serve(caller))
