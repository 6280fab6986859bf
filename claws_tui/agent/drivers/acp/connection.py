"""One connection to an external agent: opening or resuming its session, a prompt, and cutting one short."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator
from typing import Any, cast

import acp
from acp import schema

from claws_tui import __version__, diagnostics
from claws_tui.agent.core import mcp_results
from claws_tui.agent.core.awake_timeout import awake_timeout
from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.drivers.acp.client import AcpClient
from claws_tui.agent.drivers.acp.process import AgentProcess, start
from claws_tui.config.external_agents import ExternalAgent
from claws_tui.errors import ClawsError
from claws_tui.shell import environment
from claws_tui.state import agents
from claws_tui.state.roster import info_file
from claws_tui.state.transcript_entries import DriverEntry
from claws_tui.team.core import supervision
from claws_tui.text import one_line

START_SECONDS = 120
# An agent that has not stopped this long after being told to is ended. Its session is resumed at the next turn.
CANCEL_SECONDS = 5
_AUTH_REQUIRED = -32000
# An agent may start its MCP servers with a bare environment. No key is here: these may show on a command line.
_PASSED_ON = ("HOME", "PATH", "PYTHONPATH", "LANG", "TMPDIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME")

# Without a handler, the library's tracebacks would land in the pane.
logging.getLogger("acp").addHandler(logging.NullHandler())


def _blocks(text: str) -> list[Any]:
    return [schema.TextContentBlock(type="text", text=text)]


class AcpConnection:
    def __init__(self, context: AgentContext, agent: ExternalAgent) -> None:
        self._context = context
        self._agent = agent
        self._client = AcpClient(context, agent)
        self._process: AgentProcess | None = None
        self._stopping: asyncio.Task[None] | None = None
        self.session_id = ""
        self.take_denials = self._client.permissions.take_denials

    @property
    def is_open(self) -> bool:
        return self._process is not None and self._process.process.returncode is None

    @property
    def is_new(self) -> bool:
        """Whether the agent's session has not yet answered a prompt, and so knows nothing."""
        return not self._context.conversation.driver_state.get("briefed")

    async def open(self) -> None:
        self._process = await start(self._context.team, self._context.name, self._agent)
        process = self._process.process
        self._peer = acp.connect_to_agent(
            cast(acp.Client, self._client), process.stdin, process.stdout, observers=[self._client.usage.observe]
        )
        async with self._explaining_errors(), awake_timeout(START_SECONDS):
            about = schema.Implementation(name="claws", version=__version__)
            hello = await self._peer.initialize(acp.PROTOCOL_VERSION, client_info=about)
            if hello.protocol_version != acp.PROTOCOL_VERSION:
                raise ClawsError(
                    f"{self._agent.title} speaks version {hello.protocol_version} of the Agent Client Protocol, and "
                    f"claws speaks version {acp.PROTOCOL_VERSION}. Use a release of it that speaks that one."
                )
            opened = (
                await self._resume(hello.agent_capabilities or schema.AgentCapabilities()) or await self._new_session()
            )
            modes = opened.modes
            asking = self._agent.asking_mode
            if modes and asking and asking != modes.current_mode_id and asking in (m.id for m in modes.available_modes):
                await self._peer.set_session_mode(session_id=self.session_id, mode_id=asking)

    def _session_options(self) -> dict[str, Any]:
        team = self._context.team
        name = self._context.name
        command, *args = supervision.python_command("claws_tui", "mcp", "--as", name, "--team-dir", str(team.path))
        variables = {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
        variables |= environment.agent_variables(team, name)
        env = [schema.EnvVariable(name=key, value=value) for key, value in variables.items()]
        server = schema.McpServerStdio(name=mcp_results.SERVER_NAME, command=command, args=args, env=env)
        return {"cwd": str(agents.working_folder(team, name)), "mcp_servers": [server], **self._agent.session_meta}

    async def _resume(self, capabilities: schema.AgentCapabilities) -> Any:
        """Loads the agent's earlier session. Returns None if there is none, or if it cannot be loaded."""
        state = self._context.conversation.driver_state
        if not (state.get("session") and state.get("briefed") and state.get("agent") == self._agent.model):
            return None
        try:
            if capabilities.load_session:
                opened = await self._peer.load_session(session_id=state["session"], **self._session_options())
                self.session_id = state["session"]
                self._client.usage.resumed()
                return opened
            why = "cannot resume a session"
        except acp.RequestError as error:
            if error.code == _AUTH_REQUIRED:
                raise
            why = f"could not resume its session ({one_line(str(error))})"
        self._context.log.problem(f"{self._agent.title} {why}. It starts anew, with a digest of its conversation.")
        return None

    async def _new_session(self) -> Any:
        opened = await self._peer.new_session(**self._session_options())
        self.session_id = opened.session_id
        state = {"agent": self._agent.model, "session": self.session_id, "briefed": False, "cost": None}
        self._context.conversation.record(DriverEntry(state=state))
        return opened

    async def prompt(self, text: str) -> str | None:
        """Sends a prompt and returns the stop reason, or None if the agent was stopped because the team is paused."""
        self._context.working("thinking")
        self._client.begin()
        asking = asyncio.create_task(self._peer.prompt(session_id=self.session_id, prompt=_blocks(text)))
        try:
            async with self._explaining_errors():
                paused = await self._wait_for_answer(asking)
                if paused:
                    self._cut_short(asking)
                    await self.wait_cancelled()
                    if asking.cancelled() or asking.exception() or asking.result().stop_reason == "cancelled":
                        self._client.end(None, "(paused)")
                        return None
                answer = asking.result()
        except asyncio.CancelledError:
            self._cut_short(asking)
            self._client.end(None, "(interrupted)")
            raise
        except ClawsError:
            self._client.end(None)
            raise
        self._client.usage.add_turn()
        self._client.end(answer.stop_reason, "NO_REPLY")
        return answer.stop_reason

    async def _wait_for_answer(self, asking: "asyncio.Task[Any]") -> bool:
        """Waits for the answer. Returns True if the team is paused first, and no tool call is under way."""
        context = self._context
        while not asking.done():
            ringing = asyncio.create_task(context.wait_for_ring())
            try:
                await asyncio.wait([asking, ringing], return_when=asyncio.FIRST_COMPLETED)
            finally:
                ringing.cancel()
            mcp_results.collect(context)
            if not self.is_open:
                # Something that it started still holds its output open, so no end of file will come.
                await asyncio.wait([asking], timeout=1)
                await self._peer.close()
                await asyncio.wait([asking])
            elif info_file(context.team).get().paused and not self._client.is_in_a_call:
                # The cost that pauses a team is often reported just before the answer.
                await asyncio.wait([asking], timeout=0.3)
                if not asking.done() and not self._client.is_in_a_call:
                    return True
        return False

    def _cut_short(self, asking: "asyncio.Task[Any]") -> None:
        async def stop() -> None:
            with contextlib.suppress(ConnectionError, TimeoutError):
                async with awake_timeout(CANCEL_SECONDS):
                    await self._peer.cancel(session_id=self.session_id)
                    await asyncio.wait([asking])
            if not asking.done():
                await self._end()
            await asyncio.gather(asking, return_exceptions=True)

        if self._stopping is None or self._stopping.done():
            self._stopping = asyncio.create_task(stop())
        self._client.permissions.withdraw()

    async def wait_cancelled(self) -> None:
        """Waits until a prompt that was cut short is over."""
        if self._stopping:
            await asyncio.wait([self._stopping])

    async def run_command(self, name: str) -> bool:
        """Runs one of the agent's own slash commands. Returns False if it has no such command."""
        if name not in self._client.commands:
            return False
        asking = asyncio.create_task(self._peer.prompt(session_id=self.session_id, prompt=_blocks(f"/{name}")))
        try:
            async with self._explaining_errors():
                await asyncio.shield(asking)
        except asyncio.CancelledError:
            self._cut_short(asking)
            raise
        self._context.log.problem(f"{self._agent.title} ran /{name}.")
        return True

    async def close(self) -> None:
        self._client.permissions.withdraw()
        if self._stopping:
            await asyncio.wait([self._stopping], timeout=0.5)
        await self._end()

    async def _end(self) -> None:
        running = self._process
        self._process = None
        if running:
            await running.end()
            with diagnostics.log_and_continue("close the connection to an external agent", Exception):
                await self._peer.close()

    @contextlib.asynccontextmanager
    async def _explaining_errors(self) -> AsyncIterator[None]:
        """Turns the agent's errors, and a broken connection, into a `ClawsError`."""
        title = self._agent.title
        login = self._agent.login
        try:
            yield
        except acp.RequestError as error:
            said = one_line(f"{error} {error.data or ''}", 400)
            if error.code == _AUTH_REQUIRED:
                how = f"with `{login}`" if login else "in that program"
                # It may read its login only as it starts.
                await self._end()
                raise ClawsError(f"{title} is not signed in ({said}). Sign in {how}.") from error
            raise ClawsError(f"{title} reported an error: {said}") from error
        except (ConnectionError, TimeoutError, ValueError) as error:
            words = await self._process.last_words() if self._process else ""
            await self._end()
            what = "ended unexpectedly" if isinstance(error, ConnectionError) else "did not answer as an ACP agent"
            raise ClawsError(f"{title} {what}." + (f" Its last words: {words}" if words else "")) from error
