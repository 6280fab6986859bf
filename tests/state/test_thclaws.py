import time

import pytest

from claws_tui.state.folder import team_in
from claws_tui.team.core import supervision
from claws_tui.team.tasks import task_queue
from tests.harness import git, use
from tests.peers.folders import get, put

OLD = {"folder": ".thclaws/team", "members": "agents", "prompt": "instructions", "text": "content", "state": "alive"}
NEW = {"folder": ".thclaws/state/team", "members": "members", "prompt": "prompt", "text": "text", "state": "idle"}


def thclaws_team(workspace, words):
    """ann is running in thClaws. bo's heartbeat is long gone."""
    path = workspace / words["folder"]
    members = [{"name": name, words["prompt"]: "Bake", "role": "baker"} for name in ("ann", "bo")]
    put(path / "config.json", {"name": "bakery", words["members"]: members})
    put(path / "inboxes/ann.json", [{"id": "m1", "from": "lead", words["text"]: "Knead", "timestamp": 1_767_323_045}])
    put(path / "tasks/1.json", {"id": "1", "subject": "Dough", "description": "", "status": "pending", "owner": "ann"})
    put(path / "tasks/_hwm", "4")
    for name, beat in (("lead", time.time() + 600), ("ann", time.time() + 600), ("bo", 5)):
        put(path / f"agents/{name}/status.json", {"agent": name, "status": words["state"], "last_heartbeat": int(beat)})
    return path


def check_thclaws_can_read(path):
    assert all("name" in member for member in get(path / "config.json").get("members", ()))
    for inbox in (path / "inboxes").glob("*.json"):
        for letter in get(inbox):
            assert [type(letter[key]) for key in ("id", "from", "text", "timestamp")] == [str, str, str, int]
    for file in (path / "tasks").glob("*.json"):
        task = get(file)
        assert task["id"] == file.stem and task["status"] in ("pending", "in_progress", "completed")
        assert isinstance(task["subject"], str) and isinstance(task["description"], str)
        assert all(type(task.get(key, 0)) is int for key in ("created_at", "updated_at"))
    for file in path.glob("agents/*/status.json"):
        assert get(file)["agent"] == file.parent.name and type(get(file)["last_heartbeat"]) is int


@pytest.mark.parametrize("words", [OLD, NEW], ids=["old", "new"])
def test_its_team_opens_and_can_be_messaged_but_is_not_adopted(workspace, ask, words):
    path = thclaws_team(workspace, words)
    status = ask("status")
    assert status["team"]["name"] == "bakery" and ask("teams")[0]["members"] == ["ann", "bo"]
    assert [each["status"] for each in status["agents"]] == ["idle", "idle", "stopped"]
    assert [letter["text"] for letter in ask("inbox", "ann")] == ["Knead"]

    assert "not running" not in ask("send", "ann", "Rye, please")["message"]
    assert "bo is not running" in ask("send", "bo", "Wake up")["message"]
    ask("send", "lead", "Hello")
    assert ask("task", "add", "Bake", "--owner", "bo", "--blocked-by", "1") == {"id": "5"}
    put(path / "tasks/1.json", get(path / "tasks/1.json") | {"status": "completed"})
    assert "no changes" not in str(task_queue.list_tasks(team_in(workspace), "user")[0])
    assert "nothing to resume" in ask("resume", fails=True)
    assert "ann" in ask("delete", fails=True)

    assert [letter["text"] for letter in get(path / "inboxes/ann.json")] == ["Knead", "Rye, please"]
    assert not supervision.has_supervisor(team_in(workspace)) and not list(path.rglob("wish.json"))
    assert team_in(workspace).path == path and (path / "tasks/_hwm").read_text().strip() == "5"
    check_thclaws_can_read(path)


def test_our_teammate_joins_its_team_and_leaves_files_that_it_can_read(claws, model):
    path = thclaws_team(claws.workspace, OLD)
    claws.team = team_in(claws.workspace)
    assert "already running" in claws("spawn", "ann", status=1).stderr
    claws("task", "add", "Bake")
    model.script("cy", [use("SendMessage", to="ann", text="Baked"), use("TeamTaskComplete", task_id="5")])
    claws("spawn", "cy")
    model.request("cy", 2)
    claws.wait_state("cy", "idle")

    assert get(path / "tasks/5.json")["status"] == "completed" and get(path / "tasks/1.json")["status"] == "pending"
    members = get(path / "config.json")["members"]
    assert [(each["name"], each["prompt"]) for each in members] == [("ann", "Bake"), ("bo", "Bake"), ("cy", "")]
    assert {request.agent for request in model.requests} == {"cy"} and len(list(path.rglob("wish.json"))) == 1
    assert git(claws.workspace, "status", "--porcelain", "--untracked-files=no") == ""
    check_thclaws_can_read(path)
