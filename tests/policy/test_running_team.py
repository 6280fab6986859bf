"""The guards with real agents."""

import json
import os
import signal

from claws_tui.shell import sandbox
from claws_tui.team import hooks
from claws_tui.team.access import approvals
from tests.harness import require, use, wait_for

SECRET = "swordfish"


def test_a_request_waits_on_disk_through_a_crash_and_an_interrupt_withdraws_it(claws, model, workspace, tmp_path):
    escape = tmp_path / "escaped"
    model.script(
        "alice", use("Bash", command=f"echo ran >> log; touch {escape}"), use("Write", file_path="a", content="x")
    )
    claws("spawn", "alice", "--permission-mode", "ask", "--prompt", "Go")
    (request,) = wait_for(lambda: approvals.pending(claws.team))
    pid = claws.wait_state("alice", "waiting").pid

    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: (alice := claws.agent("alice")).pid != pid and alice.needs_user)
    assert [(each["id"], each["agent"]) for each in claws.json("approvals")] == [(request.id, "alice")]
    assert "agent's shell" in claws("approve", request.id, env={"THCLAWS_TEAM_AGENT": "alice"}, status=1).stderr
    claws("approve", request.id)
    model.request("alice", 2)
    assert (workspace / "log").read_text() == "ran\n"
    assert escape.exists() == (sandbox.available() == sandbox.NONE)

    wait_for(lambda: [each for each in approvals.pending(claws.team) if each.is_diff])
    claws("interrupt", "alice")
    claws.wait_state("alice", "idle")
    assert approvals.pending(claws.team) == [] and not (workspace / "a").exists()


def test_a_run_needs_trust_and_lists_what_would_have_asked(claws, model, workspace):
    (workspace / ".thclaws").mkdir()
    (workspace / ".thclaws/settings.json").write_text(json.dumps({"permissions": {"allow": ["Bash(touch *)"]}}))
    assert "claws trust" in claws("run", "Ship it", status=1).stderr and not model.requests
    assert "Bash(touch *)" in claws("trust").stdout

    model.script("lead", [use("Bash", command="touch allowed"), use("Bash", command="mkdir asked")], "Done")
    report = claws.json("run", "Ship it", "--permission-mode", "ask")
    assert report["refused"] == ["lead needed permission. Run: mkdir asked"]
    assert (workspace / "allowed").exists() and not (workspace / "asked").exists()
    assert "nobody is there" in model.request("lead", 2).errors[0]


def test_a_teammate_only_reads_until_the_lead_approves_its_plan(claws, model, workspace):
    write = use("Write", file_path="a", content="x")
    model.script(
        "alice", [write, use("Bash", command="touch b"), use("Bash", command="ls")], use("SubmitPlan", plan="One")
    )
    model.script("alice", "Sent", [write, use("SubmitPlan", plan="Two")], "Sent", write)
    model.script("alice", use("TeamTaskComplete", task_id="1"), "Done")

    def review(request):
        if "approval of this plan" not in request.new_text:
            return "ok"
        return use("ReviewPlan", name="alice", approve="Two" in request.new_text, feedback="Add tests")

    model.always("lead", review)
    claws("create", "shop")
    claws("task", "add", "Write a")
    claws("spawn", "alice", "--plan-approval")

    model.heard("lead", "alice completed task #1")
    requests = model.of("alice")
    assert [len(each.errors) for each in requests[:7]] == [0, 2, 0, 0, 1, 0, 0]
    assert (
        "SubmitPlan" in requests[0].new_text
        and "rejected; revise it and submit again. Add tests" in requests[3].new_text
    )
    assert (workspace / "a").exists() and not (workspace / "b").exists()


def test_hooks_send_a_teammate_back_to_work_but_not_for_ever(claws, model, workspace):
    claws.settings(
        hooks={
            "TaskCompleted": "test -f tested || { echo 'Run the tests' >&2; exit 2; }",
            "TeammateIdle": "echo 'Tidy up' >&2; exit 2",
            "PreToolUse": [{"matcher": "Glob", "hooks": [{"type": "command", "command": "exit 2"}]}],
        }
    )
    complete = use("TeamTaskComplete", task_id="1")
    model.script(
        "alice", [complete, use("Glob", pattern="*")], "Done", use("Write", file_path="tested", content=""), complete
    )
    claws("task", "add", "Test it")
    claws("spawn", "alice")

    wait_for(lambda: claws.signals("lead", "idle_notification"))
    requests = model.of("alice")
    assert "open: Run the tests" in requests[1].errors[0] and "PreToolUse" in requests[1].errors[1]
    assert "Run the tests" in requests[2].new_text
    assert sum("Tidy up" in each.new_text for each in requests) == hooks.MAX_BLOCKS - 1
    assert any("is cut off" in each.text for each in claws.mail("user"))


def test_a_secret_reaches_no_request_of_an_agent_below_its_level(claws, model, workspace):
    require(sandbox.can_hide(sandbox.available()), "only bubblewrap can hide files from a command")
    (workspace / "pay.txt").write_text(SECRET)
    # Once git's history holds something classified, running a command raises the taint instead.
    (workspace / ".gitignore").write_text("notes.md\n")
    claws.settings(classification={"paths": {"pay.txt": "CONFIDENTIAL"}})
    spill = [
        use("Write", file_path="notes.md", content=SECRET),
        use("SendMessage", to="*", text=SECRET),
        use("TeamTaskCreate", subject=SECRET, description=SECRET),
        use("TeamTaskComplete", task_id="1", summary=SECRET),
    ]
    pry = [use("Grep", pattern="sword"), use("Bash", command="grep -r sword ."), use("TeamTaskList"), use("TeamStatus")]
    model.script("alice", use("Read", file_path="pay.txt"), spill, SECRET)
    model.always("bob", lambda request: pry if "claimed for you" in request.new_text else "ok")
    claws("create", "shop", "--member", "alice", "--member", "bob")
    claws("task", "add", "Read the pay", "--owner", "alice")
    claws("task", "add", "Sum it up", "--owner", "bob", "--blocked-by", "1")
    claws("spawn", "bob")
    claws("spawn", "alice")

    model.heard("lead", "alice completed task #1")
    model.heard("bob", "were not searched")
    os.kill(claws.agent("alice").pid, signal.SIGKILL)
    assert [each.agent for each in model.requests if SECRET in each.everything and each.agent != "alice"] == []
    status = claws.json("status")
    assert {each["name"]: each["taint"] for each in status["agents"]} == {
        "lead": "PUBLIC",
        "alice": "CONFIDENTIAL",
        "bob": "PUBLIC",
    }
