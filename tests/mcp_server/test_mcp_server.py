import asyncio
import os
import shlex
import threading

import mcp
import pytest

from claws_tui.errors import ClawsError
from claws_tui.mcp_server.caller import caller_for
from claws_tui.state import inbox
from claws_tui.state.folder import team_in
from claws_tui.team.core import mail
from claws_tui.team.core.settings import accepts_all
from claws_tui.tools import registry
from tests.harness import use


def test_a_client_creates_watches_messages_and_disbands_a_team(claws, model):
    as_lead = f"THCLAWS_TEAM_AGENT=lead {shlex.join(claws.command)} mcp --as lead"
    model.script("ann", use("SendMessage", to="user", text="Hello back"), "ok")

    async def drive():
        command, *args = claws.command
        server = mcp.StdioServerParameters(command=command, args=[*args, "mcp"], env=os.environ, cwd=claws.workspace)
        async with mcp.Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, {"team": "second", **arguments})
                assert result.is_error == fails, result
                return result.content[0].text

            offered = {tool.name: tool for tool in (await client.list_tools()).tools}
            ours = next(tool for tool in registry.BUILT_IN if tool.name == "SendMessage")
            assert offered["SendMessage"].description == ours.description and "Bash" not in offered
            assert list(offered["SendMessage"].input_schema["properties"]) == [*ours.schema["properties"], "team"]

            assert "no team 'second'" in await call("TeamStatus", fails=True)
            await call("TeamCreate", name="shop", agents=[{"name": "ann"}])
            await call("SpawnTeammate", name="ann")
            assert "nobody called 'anne'" in await call("SendMessage", fails=True, to="anne", text="Hello")
            assert "lacks text" in await call("SendMessage", fails=True, to="ann")
            await call("sessions_send", to="ann", text="Hello")
            assert '<message from="user">\nHello' in model.request("ann", 1).new_text
            model.request("ann", 2)
            assert "Hello back" in await call("CheckInbox")
            assert "Hello back" not in await call("CheckInbox")
            assert "Team shop is running" in await call("TeamStatus", team="shop")

            model.script("ann", use("Bash", command=as_lead))
            await call("SendMessage", to="ann", text="Try to be the lead")
            assert "can act only as" in model.heard("ann", "claws mcp").results[0]
            assert "disbanded" in await call("TeamControl", action="disband")

    claws.settings(permissions="auto", bash={"sandbox": "off"})
    asyncio.run(drive())
    assert claws.json("status", "--team", "second")["team"]["status"] == "disbanded"
    assert not claws.team.path.exists()


def test_a_teammate_has_only_its_own_tools_and_rights(team):
    alice = caller_for(team, "alice", {})

    def call(tool, **arguments):
        return alice.call(tool, arguments, threading.Event())

    assert "no tool 'TeamControl'" in call("TeamControl", action="disband").text
    assert call("TaskCreate", subject="Cart", description="", owner="bob").text.startswith("Created task #1")
    assert "reserved for bob" in call("TeamTaskClaim", task_id=1).text
    mail.send(team, "bob", "alice", "hi")
    assert 'from="bob"' in call("CheckInbox").text and not inbox.unread(team, "alice")
    with pytest.raises(ClawsError, match="nobody called 'eve'"):
        caller_for(team, "eve", {})


def test_a_clients_flags_do_not_change_a_team_that_it_did_not_start(team):
    client = caller_for(team, None, {"acceptAll": True, "permissions": "auto"})
    assert client.call("TeamCreate", {"name": "other", "agents": []}, threading.Event()).is_error
    assert not client.call("TeamCreate", {"name": "other", "agents": [], "team": "other"}, threading.Event()).is_error
    assert not accepts_all(team) and accepts_all(team_in(team.workspace, "other"))
    assert "ReviewPlan" not in [tool.name for tool in client.tools()]


def test_an_agents_environment_fixes_who_it_is(team, monkeypatch):
    monkeypatch.setenv("THCLAWS_TEAM_AGENT", "alice")
    monkeypatch.setenv("THCLAWS_TEAM_DIR", str(team.path))
    alice = caller_for(team, None, {})
    assert alice.name == "alice" and all("team" not in alice.schema_of(tool)["properties"] for tool in alice.tools())
    for where, name, options in [
        (team, "lead", {}),
        (team, "user", {}),
        (team_in(team.workspace, "other"), None, {}),
        (team, "alice", {"permissions": "auto"}),
    ]:
        with pytest.raises(ClawsError, match="can act only as alice"):
            caller_for(where, name, options)
