"""One MCP server, as `.mcp.json` or an agent definition describes it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from claws_tui.config.command_spec import Program, read_program, text_map
from claws_tui.config.field_reader import FieldReader

CALL_SECONDS = 120
_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamable-http": "http", "sse": "sse"}


@dataclass(frozen=True)
class McpServer:
    name: str
    transport: str
    program: Program | None = None
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    call_seconds: float = CALL_SECONDS
    cwd: str | None = None

    def __str__(self) -> str:
        """Returns all that decides what is run or reached, as it was written. This is the text that the user trusts."""
        if self.program is None:
            return " ".join([self.url, *(f"({name}: {value})" for name, value in self.headers.items())])
        variables = (f"{name}={shlex.quote(value)}" for name, value in self.program.env.items())
        place = [f"(in {self.cwd})"] if self.cwd else []
        return " ".join([*variables, shlex.join([self.program.command, *self.program.args]), *place])


def read_server(name: str, fields: FieldReader) -> McpServer | None:
    """Returns the server that `fields` describe, or None if it is switched off."""
    if fields.flag("disabled") or fields.flag("enabled") is False:
        return None
    transport = fields.choice("type", _TRANSPORTS) or ("http" if fields.text("url") else "stdio")
    seconds = (fields.number("timeout", 1000, kind="milliseconds") or CALL_SECONDS * 1000) / 1000
    if transport == "stdio":
        return McpServer(name, transport, read_program(fields), call_seconds=seconds, cwd=fields.text("cwd"))
    return McpServer(name, transport, None, fields.required_text("url"), text_map(fields, "headers"), seconds)
