import asyncio
import json
import math
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.output_log import OutputLog
from claws_tui.agent.mcp_client.connection import McpConnection
from claws_tui.config.command_spec import Program
from claws_tui.config.mcp_server_spec import McpServer
from claws_tui.config.team_files import MemberSpec
from claws_tui.team.access import approvals, repo_trust
from claws_tui.team.core import mail
from claws_tui.team.lifecycle import spawning
from tests.harness import NOWHERE, is_running, use, wait_for

SERVER = str(Path(__file__).parents[1] / "peers/notes_server.py")
PLAIN_SERVER = str(Path(__file__).parents[1] / "peers/plain_server.py")


@pytest.fixture
def web():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [sys.executable, SERVER, str(port)], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(is_listening)
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        process.kill()
        process.wait()


def test_trusted_servers_give_tools_and_bad_ones_hold_nobody_up(claws, model, web, monkeypatch):
    monkeypatch.setenv("WORD", "hello")
    servers = {
        "notes": {"command": sys.executable, "args": [SERVER], "env": {"GREETING": "${WORD}"}},
        "web": {"type": "http", "url": web, "timeout": 3000},
        "lapsing": {"url": web},
        "old": {"command": sys.executable, "args": [PLAIN_SERVER, "old"]},
        "new": {"command": sys.executable, "args": ["plain_server.py", "new"], "cwd": os.path.dirname(SERVER)},
        "dead": {"command": "sh", "args": ["-c", "echo no licence >&2"]},
        "mute": {"command": "sleep", "args": ["600"]},
        "claws": {"command": "claws", "args": ["mcp"]},
        "broken": {"args": []},
    }
    (claws.workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    claws.settings(
        permissions={"allow": ["mcp__notes", "mcp__web__dawdle", "mcp__lapsing"], "deny": ["mcp__web__crash"]}
    )
    team = claws.team
    spawning.spawn(team, "user", MemberSpec("ann", prompt="hi"))
    assert not [name for name in model.request("ann", 1).tools if name.startswith("mcp__")]
    assert "not started until `claws trust`" in claws.log("ann")
    claws.wait_state("ann", "idle")

    repo_trust.trust(team, "user")
    mail.send(team, "user", "ann", "again")
    model.request("ann", 2)
    ready = [f"{name} is ready" for name in ("notes", "web", "lapsing", "old", "new")]
    for words in (*ready, "no licence", "mute is slow", "broken is left out"):
        wait_for(lambda words=words: words in claws.log("ann"), words)
    claws.wait_state("ann", "idle")

    look_up = use("mcp__notes__look_up", word="plum")
    model.script("ann", [look_up, use("mcp__web__look_up", word="pear"), use("mcp__web__dawdle")])
    lapse = [use("mcp__lapsing__forget"), use("mcp__lapsing__look_up", word="fig")]
    model.script("ann", [use("mcp__web__crash"), use("mcp__notes__crash"), look_up, *lapse])
    mail.send(team, "user", "ann", "use them")
    (asked,) = wait_for(lambda: approvals.pending(team))
    assert asked.tool == "mcp__web__look_up"
    approvals.approve(team, "user", asked.id)

    local, remote, slow = model.request("ann", 4).results
    assert local.startswith("plum hello key=None") and remote.startswith("pear") and "did not answer in 3s" in slow
    denied, crashed, restarted, forgotten, reconnected = model.request("ann", 5).results
    assert forgotten == "forgotten" and reconnected.startswith("fig")
    assert "The rule mcp__web__crash denies" in denied
    assert "closed the connection" in crashed and restarted.startswith("plum hello")
    assert not any(name.startswith("mcp__claws") for name in model.request("ann", 5).tools)
    schemas = {tool["name"]: tool["input_schema"] for tool in model.request("ann", 5).body["tools"]}
    assert (
        schemas["mcp__old__find"] == schemas["mcp__new__find"] == {"type": "object", "properties": {"a": {}, "b": {}}}
    )
    assert "Traceback" not in claws.log("ann")

    recorded = [int(path.name) for path in (team.agent("ann") / "commands").iterdir() if path.name.isdigit()]
    assert int(restarted.rpartition("=")[2]) in recorded
    os.kill(claws.wait_state("ann", "idle").pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, recorded)), "the servers ending with their agent")


def problems_of(team, server):
    """Connects to the server, and returns what the agent is told of it."""
    said = []

    async def connect():
        link = McpConnection(AgentContext(team, "alice", OutputLog(team.log("alice"))), server, said.append)
        await link.start()
        await link.close()

    asyncio.run(connect())
    return "\n".join(said)


def test_a_servers_folder_is_part_of_what_is_trusted_and_is_named_if_it_is_missing(team):
    server = McpServer("notes", "stdio", Program("true"), cwd="${workspaceFolder}/gone")
    assert str(server) == "true (in ${workspaceFolder}/gone)"
    assert f"its cwd, {team.workspace}/gone, is not a folder" in problems_of(team, server)


def test_an_sse_stream_may_stay_quiet_for_ever(team, monkeypatch):
    limits = []

    async def refuse(transport, request):
        limits.append(request.extensions["timeout"]["read"])
        raise httpx2.ConnectError("refused")

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", refuse)
    assert "refused" in problems_of(team, McpServer("notes", "sse", url=NOWHERE))
    assert limits == [math.inf]
