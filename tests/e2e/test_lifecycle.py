import json
import signal
import threading

import pytest

from claws_tui.team.core import mail, supervision
from tests.harness import ROOT, Answer, ApiError, git, is_running, processes_under, use, wait_for


@pytest.mark.cold
@pytest.mark.parametrize("launcher", ["fork", "fresh"])
def test_spawn_then_stop_by_agreement(claws, model, monkeypatch, launcher):
    monkeypatch.setenv("CLAWS_LAUNCHER", launcher)
    claws("spawn", "alice", "--prompt", "hello")
    status = json.loads((claws.team.path / "agents/alice/status.json").read_text())
    assert status["status"] in ("idle", "working") and type(status["last_heartbeat"]) is int
    assert "already running" in claws("spawn", "alice", status=1).stderr
    assert "already running" in claws("--team-agent", "alice", "--team-dir", claws.team.path, status=1).stderr
    assert "exists, with alice" in claws("create", "other", status=1).stderr
    assert "running: alice" in claws("delete", status=1).stderr
    model.request("alice", 1)
    claws.settle()

    assert "alice: approved" in claws("stop").stdout
    assert not processes_under(claws.workspace)
    assert json.loads((claws.team.path / "agents/alice/status.json").read_text())["status"] == "stopped"
    assert claws.json("status")["team"]["status"] == "stopped"
    assert [each["from"] for each in claws.signals("user", "shutdown_approved")] == ["alice"]


def test_a_worktree_is_made_from_head_says_what_it_lacks_and_is_reused(claws, model):
    (claws.workspace / "README.md").write_text("edited\n")
    model.script("alice", use("Write", file_path="mine.txt", content="x"))
    said = claws("spawn", "alice", "--isolation", "worktree", "--prompt", "write").stdout
    worktree = claws.workspace / ".worktrees/alice"
    assert "lacks the uncommitted changes to: README.md" in said
    claws.settle()
    assert git(worktree, "branch", "--show-current") == "team/alice"
    assert git(claws.workspace, "status", "--short") == "M README.md"

    claws("stop", "alice")
    claws("spawn", "alice", "--prompt", "again")
    assert "mine.txt" in model.request("alice", 3).everything
    assert (worktree / "mine.txt").read_text() == "x" and claws.agent("alice").cwd == worktree

    (claws.workspace / ".worktrees/bob").mkdir()
    (claws.workspace / ".worktrees/bob/precious").touch()
    assert ".worktrees/bob" in claws("spawn", "bob", "--isolation", "worktree", status=1).stderr
    assert [agent["name"] for agent in claws.json("status")["agents"]] == ["lead", "alice"]


def test_a_folder_that_is_no_repository_becomes_one(claws, tmp_path, home):
    (home / ".gitconfig").unlink()
    (plain := tmp_path / "plain").mkdir()
    (plain / ".thclaws/agents").mkdir(parents=True)
    (plain / ".thclaws/agents/alice.md").write_text("---\nisolation: worktree\n---\nHi")
    claws("spawn", "alice", cwd=plain)
    assert git(plain, "rev-list", "--count", "team/alice") == "1"
    assert git(plain, "ls-tree", "HEAD") == ""


def test_one_that_dies_while_starting_is_reported_with_its_log(claws, tmp_path):
    (hooks := tmp_path / "site").mkdir()
    (hooks / "sitecustomize.py").write_text(
        "import os, sys\nif '--team-agent' in sys.orig_argv:\n    os.write(2, b'no good today\\n')\n    os._exit(7)\n"
    )
    environment = {"CLAWS_LAUNCHER": "fresh", "PYTHONPATH": f"{hooks}:{ROOT}"}
    assert "no good today" in claws("spawn", "alice", env=environment, status=1).stderr
    assert claws.agent("alice").state == "failed"
    wait_for(lambda: not processes_under(claws.workspace))


def test_an_agent_runs_by_hand_in_the_foreground(claws, model):
    model.script("alice", "Hello from the foreground.")
    process = claws.start("--team-agent", "alice", "--team-dir", claws.team.path)
    wait_for(lambda: (claws.team.path / "config.json").exists() and "alice" in claws("status").stdout)
    claws("send", "alice", "hi")
    wait_for(lambda: claws.signals("lead", "idle_notification"))
    assert claws.agent("alice").pid == process.pid

    process.send_signal(signal.SIGINT)
    assert "Hello from the foreground." in process.communicate()[0]
    assert process.returncode == 0 and claws.agent("alice").state == "stopped"


def test_an_agent_that_is_run_by_hand_under_nohup_outlives_a_hang_up(claws, model, team):
    claws.command = ("nohup", *claws.command)
    mail.send(team, "user", "alice", "Before")
    process = claws.start("--team-agent", "alice", "--team-dir", team.path)
    model.heard("alice", "Before")
    process.send_signal(signal.SIGHUP)
    mail.send(team, "user", "alice", "After")
    wait_for(lambda: len(model.of("alice")) == 2 or process.poll() is not None)
    assert supervision.is_wanted(team, "alice") and process.poll() is None
    process.terminate()
    process.communicate()


def test_busy_teammates_decline_and_drain_or_are_forced(claws, model):
    release = threading.Event()
    model.script("alice", Answer([use("TeamTaskComplete", task_id="1")], hold=release))
    model.script("bob", use("Bash", command="echo $$ > bob.pid; sleep 600"))
    claws("create", "shop", "--member", "alice")
    claws("task", "add", "First", "--owner", "alice")
    claws("task", "add", "Second", "--owner", "alice")
    claws("spawn", "alice")
    claws("spawn", "bob", "--prompt", "go")
    claws("spawn", "carol")
    command = wait_for(lambda: (claws.workspace / "bob.pid").exists() and (claws.workspace / "bob.pid").read_text())
    model.request("alice", 1)

    claws("stop", status=1)
    wait_for(lambda: len(claws.signals("user", "shutdown_rejected")) == 2)
    reasons = {each["from"]: each["reason"] for each in claws.signals("user", "shutdown_rejected")}
    assert reasons == {"alice": "task #1 is in progress, and a turn is running", "bob": "a turn is running"}
    claws.wait_state("carol", "stopped")
    assert is_running(command) and claws.agent("lead").running

    waiting = claws.start("stop", "alice", "--wait")
    wait_for(lambda: len(claws.signals("user", "shutdown_rejected")) == 3)
    release.set()
    assert "alice: approved" in waiting.communicate()[0] and waiting.returncode == 0
    assert [task["status"] for task in claws.json("task", "list")] == ["completed", "pending"]

    claws.wait_state("lead", "idle")
    assert "bob: forced" in claws("stop", "--force").stdout
    assert not is_running(command) and not processes_under(claws.workspace)


def test_a_teammate_that_declined_to_stop_says_why_it_then_claims_nothing(claws, model):
    release = threading.Event()
    model.script("alice", Answer(["Done."], hold=release))
    claws("spawn", "alice", "--prompt", "go")
    model.request("alice", 1)
    claws("stop", "alice", status=1)
    release.set()
    assert claws.wait_state("alice", "idle").reason == "asked to stop; it claims no tasks until a resume"


def test_the_lead_disbands_its_team_and_starts_afresh(claws, model):
    claws.settings(teamEnabled=True)
    member = {"name": "alice", "prompt": "First run git worktree add ../x", "isolation": "worktree"}
    model.script("alice", use("Bash", command="git commit -q --allow-empty -m work && sleep 600"))

    def once_alice_has_committed(request):
        wait_for(lambda: git(claws.workspace, "rev-list", "--count", "team/alice") == "2")
        return use("TeamControl", action="disband", reason="enough")

    model.script(
        "lead",
        [use("TeamCreate", name="one", agents=[member]), use("TeamTaskCreate", subject="s", description="d")],
        [use("SpawnTeammate", name="alice"), use("TeamCreate", name="two", agents=[])],
        once_alice_has_committed,
        [use("TeamCreate", name="two", agents=[{"name": "bob"}]), use("TeamTaskCreate", subject="s", description="d")],
    )
    claws("send", "lead", "go")

    assert "Warning" in model.request("lead", 2).results[0] and "git worktree add" in model.of("lead")[1].results[0]
    assert "The team 'one' exists" in model.request("lead", 3).errors[0]
    assert "alice: forced" in model.request("lead", 4).results[0]
    assert "#2" in model.request("lead", 5).results[1]
    claws.settle()
    status = claws.json("status")
    assert (status["team"]["name"], status["team"]["status"], status["tasks"]["pending"]) == ("two", "running", 1)
    assert len(list((claws.team.path / "archive").glob("*/tasks/1.json"))) == 1

    claws("disband")
    assert claws.json("status")["team"]["status"] == "disbanded"
    claws("delete")
    assert not claws.team.path.exists() and not processes_under(claws.workspace)
    assert git(claws.workspace, "log", "-1", "--format=%s", "team/alice") == "work"


def test_teams_switch_and_several_teams_in_one_workspace(claws, model):
    claws("send", "lead", "hi")
    assert "TeamCreate" not in model.request("lead", 1).tools and "SubagentSpawn" in model.of("lead")[0].tools
    claws.settings(teamEnabled=True)
    claws("send", "lead", "again")
    assert "TeamCreate" in model.request("lead", 2).tools

    claws("--team", "docs", "spawn", "alice", "--isolation", "worktree", "--budget", "3")
    assert git(claws.workspace / ".worktrees/docs.alice", "branch", "--show-current") == "team/docs.alice"
    assert [(team["team"], team["members"]) for team in claws.json("teams")] == [(None, []), ("docs", ["alice"])]
    assert claws.json("status", "--team", "docs")["team"]["budget_usd"] == 3
    assert claws.json("status")["team"]["budget_usd"] is None

    claws.settings(teamEnabled=False)
    assert "switched off" in claws("spawn", "bob", status=1).stderr


def test_a_spawn_replaces_a_failed_teammate_and_its_daemon_ends_with_it(claws, model):
    daemon = use("Bash", command="setsid sh -c 'echo $$ > daemon; exec sleep 600' >/dev/null 2>&1 &")
    model.script("alice", daemon, ApiError(404, "not_found_error", "no such model"), "Back at it.")
    claws("spawn", "alice", "--prompt", "go")
    claws.wait_state("alice", "failed")
    pid = wait_for(lambda: (path := claws.workspace / "daemon").exists() and path.read_text())
    assert is_running(pid)

    claws("spawn", "alice", "--model", "opus")
    assert "opus" in model.request("alice", 3).body["model"] and not is_running(pid)
    claws.settle()
    assert "no turn to interrupt" in claws("interrupt", "alice").stdout
