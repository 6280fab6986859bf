"""One connection to an MCP server, and its tools as ours."""

import asyncio
import concurrent.futures
import contextlib
import functools
import hashlib
import json
import logging
import math
import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from typing import IO, Any, TextIO, cast

import httpx2
import mcp
import psutil
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from claws_tui.agent.core.awake_timeout import awake_timeout
from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.mcp_client import schemas
from claws_tui.config.command_spec import Program, expand
from claws_tui.config.mcp_server_spec import McpServer
from claws_tui.config.tool_names import MCP_PREFIX
from claws_tui.errors import ClawsError, describe
from claws_tui.shell import processes
from claws_tui.state import agents, locations
from claws_tui.team.execution import commands
from claws_tui.text import duration, head_and_tail, listing, one_line
from claws_tui.tools.base import Access, Call, Result, Tool
from claws_tui.tools.inputs import ExternalInput

START_SECONDS = 60
MAX_TOOLS = 500
MAX_RESULT_CHARACTERS = 100_000
MAX_DESCRIPTION_CHARACTERS = 2000
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MARK = "CLAWS_MCP_SERVER"

# Without a handler, the library's tracebacks would land in the pane.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class McpConnection:
    def __init__(self, context: AgentContext, server: McpServer, report: Callable[[str], None]) -> None:
        self._context = context
        self.server = server
        self._report = report
        self._loop = asyncio.get_running_loop()
        # Kept while the server is down: a changed list would cost the prompt cache, and a call starts it again.
        self.tools: list[Tool] = []
        self._client: mcp.Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._decided: asyncio.Future[None] = self._loop.create_future()
        self._problem = ""

    @property
    def is_starting(self) -> bool:
        return not self._decided.done()

    def start(self) -> "asyncio.Future[None]":
        """Connects, unless that is done or under way. The future is set once it has worked or failed."""
        if self._task is None or self._task.done():
            self._decided = self._loop.create_future()
            self._task = asyncio.create_task(self._stay_connected(self._decided))
        return self._decided

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task], timeout=0.5)

    async def _stay_connected(self, decided: "asyncio.Future[None]") -> None:
        with tempfile.TemporaryFile() as errors:
            try:
                async with awake_timeout(START_SECONDS) as lift_limit, self._connect(errors) as client:
                    self.tools = await self._list(client)
                    self._client = client
                    lift_limit()
                    self._context.log.detail(f"The MCP server {self.server.name} is ready.")
                    decided.set_result(None)
                    await self._loop.create_future()
            except Exception as error:
                self._problem = f"The MCP server {self.server.name} is not available: {_cause(error, errors)}"
                self._report(self._problem)
            finally:
                self._client = None
                if not decided.done():
                    decided.set_result(None)

    @contextlib.asynccontextmanager
    async def _connect(self, errors: IO[bytes]) -> AsyncIterator[mcp.Client]:
        """Connects, trying the older handshake first: the probe for the newest protocol crashes older servers."""
        async with contextlib.AsyncExitStack() as stack:
            try:
                client = await stack.enter_async_context(mcp.Client(self._transport(errors), mode="legacy"))
            except Exception as error:
                cause = _innermost(error)
                if isinstance(cause, mcp.ConnectionClosedError) or not isinstance(cause, mcp.MCPError):
                    raise
                client = await stack.enter_async_context(mcp.Client(self._transport(errors)))
            yield client

    @contextlib.asynccontextmanager
    async def _transport(self, errors: IO[bytes]) -> AsyncIterator[Any]:
        server = self.server
        if server.program:
            async with stdio_client(self._parameters(server.program), cast(TextIO, errors)) as streams:
                self._record_process()
                yield streams
            return
        url = expand(server.url)
        headers = {name: expand(value).strip() for name, value in server.headers.items()}
        for name, value in headers.items():
            # The library's own complaint would quote the value, which is often a key.
            if not (value.isascii() and value.isprintable()):
                raise ClawsError(f"its header {name} has a character that HTTP does not allow")
        if server.transport == "sse":
            # Left to itself, the library hangs up after five quiet minutes.
            async with sse_client(url, headers, sse_read_timeout=math.inf) as streams:
                yield streams
            return
        http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
        async with http, streamable_http_client(url, http_client=http) as streams:
            yield streams

    def _parameters(self, written: Program) -> mcp.StdioServerParameters:
        team = self._context.team
        name = self._context.name
        program = written.expanded()
        cwd = self.server.cwd
        chosen = team.workspace / os.path.expanduser(expand(cwd.replace("${workspaceFolder}", "."))) if cwd else None
        if chosen and not chosen.is_dir():
            raise ClawsError(f"its cwd, {chosen}, is not a folder")
        command = program.locate(chosen or team.workspace)
        if command is None:
            raise ClawsError(f"there is no command '{program.command}'")
        env = {**commands.environment_of(team, name), **program.env, _MARK: self.server.name}
        folder = chosen or agents.working_folder(team, name)
        return mcp.StdioServerParameters(command=command, args=list(program.args), env=env, cwd=folder)

    def _record_process(self) -> None:
        """Records the server's pid, so that it ends even if this agent is killed.

        The library does not tell the pid, so the process is found by a variable in its environment.
        """
        registry = locations.commands_folder(self._context.team, self._context.name)
        for process in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if process.environ().get(_MARK) == self.server.name:
                    processes.record(registry / str(process.pid), process.pid)

    async def _list(self, client: mcp.Client) -> list[Tool]:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor and page.tools and len(listed) < MAX_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        return [self._as_tool(each) for each in listed[:MAX_TOOLS]]

    def _as_tool(self, listed: Any) -> Tool:
        name = _tool_name(self.server.name, listed.name)
        schema, own_names = schemas.adapt(listed.input_schema)
        if own_names:
            renamed = listing(f"{one_line(old, 80)} as {new}" for new, old in own_names.items())
            self._report(f"The model is given inputs of {name} under names that its API takes: {renamed}.")
        return Tool(
            name,
            (listed.description or listed.name)[:MAX_DESCRIPTION_CHARACTERS],
            ExternalInput,
            functools.partial(self._run, listed.name, own_names),
            Access.EXTERNAL,
            headline=tuple(schema.get("required") or ())[:2],
            external_schema=schema,
        )

    def _run(self, name: str, own_names: dict[str, str], call: Call, arguments: ExternalInput) -> Result:
        given = {own_names.get(key, key): value for key, value in arguments.given.items()}
        future = asyncio.run_coroutine_threadsafe(self._call(name, given), self._loop)
        while not concurrent.futures.wait([future], timeout=0.05).done:
            if call.cancel.is_set():
                future.cancel()
                raise ClawsError("The call was interrupted. It may have partly happened.")
        return future.result()

    async def _call(self, name: str, arguments: dict[str, Any]) -> Result:
        server = self.server
        try:
            async with awake_timeout(server.call_seconds):
                try:
                    return await self._ask(name, arguments)
                except mcp.SessionNotFoundError:
                    # The server has restarted, or let the session expire. It did not take the call.
                    await self._disconnect()
                    return await self._ask(name, arguments)
        except TimeoutError:
            waited = duration(server.call_seconds)
            raise ClawsError(f"The MCP server {server.name} did not answer in {waited}. Go on without it.") from None
        except mcp.ConnectionClosedError as error:
            await self._disconnect()
            raise ClawsError(
                f"The MCP server {server.name} closed the connection; the call may have partly happened. "
                "The next call connects again."
            ) from error

    async def _ask(self, name: str, arguments: dict[str, Any]) -> Result:
        await asyncio.shield(self.start())
        if self._client is None:
            raise ClawsError(f"{self._problem} Go on without it.")
        try:
            answer = await self._client.call_tool(name, arguments)
        except (mcp.SessionNotFoundError, mcp.ConnectionClosedError):
            raise
        except Exception as error:
            raise ClawsError(f"The MCP server {self.server.name} failed: {_describe(error)}") from error
        return _result(answer)

    async def _disconnect(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])


def _tool_name(server: str, tool: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{MCP_PREFIX}{server}__{tool}")
    return name if len(name) <= 64 else f"{name[:55]}_{hashlib.sha1(name.encode()).hexdigest()[:8]}"


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _describe(error: BaseException) -> str:
    """Returns a line about an exception from a server or from the MCP library, neither of which is a bug of ours."""
    error = _innermost(error)
    text = str(error) if isinstance(error, ClawsError) else describe(error)
    # A key may have been filled into the address that the library quotes.
    return re.sub(r"(https?://)(?:[^\s/@]*@)?([^\s/?'\"]*)[^\s'\"]*", r"\1\2", text)


def _cause(error: BaseException, errors: IO[bytes]) -> str:
    """Returns why a server could not start, with the last line of its standard error."""
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
    last = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
    timed_out = isinstance(_innermost(error), TimeoutError)
    what = f"it did not answer in {duration(START_SECONDS)}" if timed_out else _describe(error)
    return one_line(f"{what.rstrip('.')}." + (f" Its last words: {last}" if last else ""), 400)


def _result(result: Any) -> Result:
    texts = []
    images = []
    for block in result.content:
        if block.type == "image" and block.mime_type in _IMAGE_TYPES:
            source = {"type": "base64", "media_type": block.mime_type, "data": block.data}
            images.append({"type": "image", "source": source})
        else:
            inner = getattr(block, "resource", block)
            text = getattr(inner, "text", None)
            texts.append(f"[{block.type} {getattr(inner, 'uri', '')}]" if text is None else text)
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content))
    text = head_and_tail("\n".join(texts), MAX_RESULT_CHARACTERS)
    return Result(text if text.strip() else "(no text)", bool(result.is_error), tuple(images))
