"""tests/fixtures/team-v1 is a team as version 1 saved it, killed in mid-work. It must never be edited or remade."""

import json
import shutil

from tests.harness import ROOT, use, wait_for


def test_a_version_1_team_opens_and_resumes(claws, model):
    shutil.copytree(ROOT / "tests/fixtures/team-v1", claws.team.path)

    status = claws.json("status")
    assert [agent["name"] for agent in status["agents"]] == ["lead", "alice", "bob", "carol"]
    assert status["tasks"] == {"pending": 1, "in_progress": 1, "completed": 1}
    assert status["team"]["budget_usd"] == 5 and status["team"]["cost_usd"] > 0
    assert claws.json("task", "list")[0]["summary"] == "Nothing needed changing."
    assert [(each["text"], each["read"]) for each in claws.json("inbox", "carol")] == [
        ("Kept for when you start.", False)
    ]
    assert claws.json("subagents", "info", "count")["result"] == "One file."

    model.script("alice", use("TeamTaskComplete", task_id="2"), "Done.", use("TeamTaskComplete", task_id="3"))
    claws("resume")
    resumed = model.request("alice", 1)
    assert "swordfish" in resumed.everything and "Mind the encoding." in resumed.new_text
    assert "was interrupted" in resumed.errors[0]
    (request,) = wait_for(lambda: claws.json("approvals"))
    assert "git push origin main" in json.dumps(request)
    claws("deny", request["id"], "--reason", "Not yet.")
    assert "swordfish" in model.heard("bob", "Not yet.").everything
    assert "How many files are there?" in model.heard("lead", "completed task #3").everything
    assert not list(claws.team.path.rglob("*.damaged-*"))
