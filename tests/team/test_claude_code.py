import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from claws_tui.errors import ClawsError
from claws_tui.team.claude_code import files
from claws_tui.team.claude_code.view import ClaudeCodeTeam
from tests.peers.folders import contents, get, put

TEAM = ("--claude-team", "bakery")
SIGNED = {"from": "team-lead", "text": "Knead", "timestamp": "2026-01-02T03:04:05.678Z", "read": False, "lead_sig": "x"}


def protocol(sender, second, **body):
    return {"from": sender, "text": json.dumps(body), "timestamp": f"2026-01-02T03:05:{second:02}Z", "read": True}


@pytest.fixture
def claude(tmp_path, monkeypatch):
    home = tmp_path / "claude"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home))
    members = [{"name": "team-lead"}, {"name": "ann", "isActive": True}, {"name": "bo"}, {"name": "cy"}]
    put(home / "teams/bakery/config.json", {"name": "bakery", "createdAt": 1_767_323_000_000, "members": members})
    put(home / "teams/bakery/inboxes/ann.json", [SIGNED])
    failed = protocol("bo", 1, type="idle_notification", idleReason="failed", failureReason="No flour")
    asking = protocol("cy", 2, type="permission_request", tool_name="Bash")
    put(home / "teams/bakery/inboxes/team-lead.json", [failed, asking])
    dough = {"id": "2", "subject": "Dough", "status": "in_progress", "owner": "ann", "metadata": {"kilos": 2}}
    put(home / "tasks/bakery/2.json", dough | {"activeForm": "Kneading"})
    put(home / "tasks/bakery/3.json", {"id": "3", "subject": "Bake", "status": "pending", "blockedBy": ["1", "2"]})
    put(home / "tasks/bakery/4.json", {"id": "4", "subject": "cy", "metadata": {"_internal": True}})
    put(home / "tasks/bakery/.highwatermark", "5")
    return home


def test_looking_gives_our_shapes_and_changes_nothing(claude, ask, workspace):
    before = contents(claude), contents(workspace)
    (listed,) = ask("teams")
    assert (listed["name"], listed["source"], listed["members"]) == ("bakery", "claude-code", ["ann", "bo", "cy"])
    status = ask(*TEAM, "status")
    states = [(each["name"], each["status"], each["current_task"]) for each in status["agents"][1:]]
    assert states == [("ann", "working", "2"), ("bo", "failed", None), ("cy", "waiting", None)]
    assert status["tasks"] == {"pending": 1, "in_progress": 1, "completed": 0} and status["team"]["cost_usd"] is None
    assert [(each["id"], each["blocked_by"]) for each in ask(*TEAM, "task", "list")] == [("2", []), ("3", ["1", "2"])]
    (letter,) = ask(*TEAM, "inbox", "ann")
    assert (letter["from"], letter["text"], letter["timestamp"]) == ("team-lead", "Knead", 1_767_323_045)
    assert "Its teams are: bakery" in ask("--claude-team", "../bakery", "status", fails=True)
    assert "in Claude Code itself" in ask(*TEAM, "stop", fails=True)
    assert (contents(claude), contents(workspace)) == before


def test_mail_and_a_task_keep_every_field(claude, ask):
    ask(*TEAM, "send", "ann", "Rye, please")
    old, new = get(claude / "teams/bakery/inboxes/ann.json")
    assert old == SIGNED and new.pop("timestamp").endswith("Z")
    assert new == {"from": "user", "text": "Rye, please", "read": False}

    assert ask(*TEAM, "task", "add", "Sell", "--owner", "bo", "--blocked-by", "2") == {"id": "6"}
    task, blocker = get(claude / "tasks/bakery/6.json"), get(claude / "tasks/bakery/2.json")
    assert (task["owner"], task["blockedBy"], task["status"]) == ("bo", ["2"], "pending")
    assert (blocker["blocks"], blocker["metadata"]) == (["6"], {"kilos": 2})
    assert json.loads(get(claude / "teams/bakery/inboxes/bo.json")[0]["text"])["taskId"] == "6"

    before = contents(claude)
    assert "nobody called 'eve'" in ask(*TEAM, "send", "eve", "Hi", fails=True)
    assert "no task #9" in ask(*TEAM, "task", "add", "Wrap", "--blocked-by", "9", fails=True)
    assert contents(claude) == before and not list(claude.rglob("*.lock"))


def test_writers_keep_to_its_directory_locks(claude):
    inbox = claude / "teams/bakery/inboxes/ann.json"
    (lock := inbox.with_name("ann.json.lock")).mkdir()
    with ThreadPoolExecutor(6) as pool:
        sending = [pool.submit(ClaudeCodeTeam("bakery").send, "ann", str(number)) for number in range(3)]
        ids = pool.map(lambda subject: ClaudeCodeTeam("bakery").add_task(subject), "abc")
        assert sorted(ids) == ["6", "7", "8"]
        assert get(inbox) == [SIGNED]
        # Its holder has died.
        os.utime(lock, (0, 0))
        assert all(each.result() for each in sending)
    assert sorted(letter["text"] for letter in get(inbox)) == ["0", "1", "2", "Knead"]


def test_half_written_files_deleted_mail_and_a_vanished_folder_are_normal(claude, monkeypatch):
    team, inbox = ClaudeCodeTeam("bakery"), claude / "teams/bakery/inboxes/ann.json"
    before = team.overview()
    put(claude / "teams/bakery/config.json", "")
    put(claude / "tasks/bakery/2.json", '{"id": "2", "sub')
    put(claude / "tasks/bakery/4.json", "")
    put(inbox, '[{"from": "bo"')
    assert team.overview() == before
    assert "half-written" in ClaudeCodeTeam("bakery").overview().problems[0].text
    monkeypatch.setattr(files, "TORN_FILE_SECONDS", 0.05)
    with pytest.raises(ClawsError, match="left alone"):
        team.send("ann", "Hello")
    assert inbox.read_text() == '[{"from": "bo"'

    put(inbox, [])
    put(claude / "tasks/bakery/2.json", {"subject": "Dough", "status": "completed", "owner": "ann"})
    assert [(letter.text, letter.read) for letter in team.mail("ann")] == [("Knead", True)]
    log = team.log("ann").read_text()
    assert all(text in log for text in ("team-lead: Knead", "claimed task #2: Dough", "completed task #2"))

    shutil.rmtree(claude)
    assert (team.overview().state, team.tasks()) == ("stopped", [])
    with pytest.raises(ClawsError, match="has ended"):
        team.send("ann", "Hello")
    assert not claude.exists()


def test_a_team_whose_process_is_gone_is_stopped(claude, ask):
    path = claude / "teams/bakery/config.json"
    put(path, get(path) | {"leadProcess": {"pid": os.getpid()}})
    assert ask(*TEAM, "status")["team"]["status"] == "running"
    put(path, get(path) | {"leadProcess": {"pid": 2**22 + 1}})
    assert {each["status"] for each in ask(*TEAM, "status")["agents"]} == {"stopped"}
    assert "Nobody may read it" in ask(*TEAM, "send", "lead", "Hello")["message"]
