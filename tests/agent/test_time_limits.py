"""The limits on an MCP server and an external agent count only the time for which claws runs."""

import asyncio
import sys
import time
from pathlib import Path

import pytest

from claws_tui.agent.drivers.acp import connection as acp_connection
from claws_tui.agent.mcp_client.connection import McpConnection
from claws_tui.config import external_agents
from claws_tui.config.command_spec import Program
from claws_tui.config.mcp_server_spec import McpServer
from claws_tui.errors import ClawsError
from claws_tui.team.core.settings import settings_for
from tests.agent.test_external_permissions import session_of

PEERS = Path(__file__).parents[1] / "peers"


@pytest.fixture
def sleep_through(monkeypatch):
    """Returns a function that lets a night pass while a task waits for a peer, and then awaits the task."""
    real = time.monotonic

    async def sleep_through(task, is_waiting, let_peer_answer):
        while not (is_waiting() or task.done()):
            await asyncio.sleep(0.01)
        monkeypatch.setattr(time, "monotonic", lambda: real() + 30_000)
        # Every timer that was set before the night fires before this one.
        await asyncio.sleep(0.01)
        let_peer_answer()
        return await task

    return sleep_through


def behind_gate(gate, *command):
    """Returns the arguments for sh to run a command, once the file that it makes has been removed."""
    return ["-c", 'touch "$0"; while [ -e "$0" ]; do sleep 0.02; done; exec "$@"', str(gate), *map(str, command)]


def test_an_mcp_server_has_its_time_to_start_after_a_night_asleep(team, tmp_path, sleep_through):
    gate = tmp_path / "gate"
    program = Program("sh", tuple(behind_gate(gate, sys.executable, PEERS / "notes_server.py")))
    problems = []

    async def start():
        connection = McpConnection(session_of(team, "alice"), McpServer("notes", "stdio", program), problems.append)
        await sleep_through(connection.start(), gate.exists, gate.unlink)
        await connection.close()
        return connection.tools

    assert asyncio.run(start()) and not problems


def test_an_mcp_call_is_answered_after_a_night_asleep(team, tmp_path, sleep_through):
    gate = tmp_path / "gate"
    server = McpServer("notes", "stdio", Program(sys.executable, (str(PEERS / "notes_server.py"),)))

    async def call():
        connection = McpConnection(session_of(team, "alice"), server, print)
        await connection.start()
        try:
            calling = asyncio.create_task(connection._call("wait_at", {"gate": str(gate)}))
            return await sleep_through(calling, gate.exists, gate.unlink)
        finally:
            await connection.close()

    assert asyncio.run(call()).text == "through"


def opening(team, tmp_path, gate):
    toy = {"command": "sh", "args": behind_gate(gate, sys.executable, PEERS / "acp_agent.py", tmp_path)}
    context = session_of(team, "alice", externalAgents={"toy": toy})
    return acp_connection.AcpConnection(context, external_agents.find(settings_for(team), "agent/toy"))


def test_an_external_agent_has_its_time_to_start_after_a_night_asleep(team, tmp_path, sleep_through):
    gate = tmp_path / "gate"
    (tmp_path / "alice").mkdir()

    async def start():
        connection = opening(team, tmp_path, gate)
        try:
            await sleep_through(asyncio.create_task(connection.open()), gate.exists, gate.unlink)
        finally:
            await connection.close()
        return connection.session_id

    assert asyncio.run(start())


def test_an_external_agent_that_never_answers_is_given_up(team, tmp_path, monkeypatch):
    monkeypatch.setattr(acp_connection, "START_SECONDS", 0.1)

    async def start():
        await opening(team, tmp_path, tmp_path / "gate").open()

    with pytest.raises(ClawsError, match="did not answer"):
        asyncio.run(start())
