import json
import signal
import threading

import pytest

from claws_tui.config.team_files import read_team_file
from claws_tui.state import inbox
from claws_tui.state.roster import info_file
from claws_tui.team.core import supervision
from claws_tui.team.core.settings import accepts_all
from claws_tui.team.lifecycle import creation, stopping
from claws_tui.team.workflows import headless_run
from tests.harness import ROOT, Answer, ApiError, git, is_running, processes_under, use, wait_for


def worker(path):
    return [use("Write", file_path=path, content=path), use("Bash", command="git add -A && git commit -qm work")]


def test_a_team_ships_a_change(claws, model):
    both_working = threading.Barrier(2, timeout=60)

    def in_parallel(path, task_id):
        return lambda request: [both_working.wait(), [*worker(path), use("TeamTaskComplete", task_id=task_id)]][1]

    members = [{"name": name, "isolation": "worktree"} for name in ("alice", "bob")]
    plan = [
        use("TeamCreate", name="shop", agents=members),
        use("TeamTaskCreate", subject="API", description="api.py", owner="alice"),
        use("TeamTaskCreate", subject="Page", description="page.py", owner="bob"),
        use("SpawnTeammate", name="alice"),
        use("SpawnTeammate", name="bob"),
        use("SendMessage", to="user", text="Which colour?"),
    ]
    model.script("lead", plan)
    model.script("alice", in_parallel("api.py", "1"))
    model.script("bob", in_parallel("page.py", "2"))

    def lead(request):
        if "These branches are not merged" in request.new_text:
            return [use("TeamMerge"), use("TeamControl", action="shutdown")]
        return "Shipped." if "bob: approved" in "".join(request.results) else "Waiting."

    model.always("lead", lead)
    done = claws("run", "Add order history", "--json")

    report = json.loads(done.stdout)
    assert (report["ok"], report["status"], report["answer"], report["unmerged"]) == (True, "completed", "Shipped.", [])
    assert report["cost_usd"] > 0 and [task["status"] for task in report["tasks"]] == ["completed"] * 2
    assert "alice claimed task #1" in done.stderr and "lead to you: Which colour?" in done.stderr
    assert "Nobody is there to answer" in model.of("lead")[1].results[-1]
    assert git(claws.workspace, "ls-files").split() == ["README.md", "api.py", "page.py"]
    assert git(claws.workspace, "status", "--short") == "" and not processes_under(claws.workspace)

    model.script("lead", "A fresh start.")
    assert "A fresh start." in claws("run", "Something else").stdout
    assert "order history" not in model.of("lead")[-1].everything


def test_a_team_file_hands_out_work_and_open_tasks_fail_the_run(claws, model):
    (claws.workspace / "team.yaml").write_text(
        "name: shop\ntask: Ship it\nmembers:\n"
        "  - {role: boss, description: Decides things, is_lead: true, model: opus}\n"
        "  - {role: alice, description: Builds, initial_task: Build the cart}\n"
        "  - {role: bob, description: Waits}\n"
        "  - {role: carol, description: Stalls}\n"
        "tasks:\n  - {subject: Never done, owner: carol}\n"
    )
    model.script("alice", use("SendMessage", to="boss", text="Cart built"))
    done = claws("run", "--file", "team.yaml", status=1)

    lead = model.of("lead")[0]
    assert "Ship it" in lead.new_text and "Decides things" in lead.system and "opus" in lead.body["model"]
    assert "Build the cart" in model.of("alice")[0].new_text and not model.of("bob")
    model.heard("lead", "Cart built")
    assert sum("These tasks are open" in request.new_text for request in model.of("lead")) == 1
    assert "1 task left open: #1" in done.stderr and claws.json("status")["team"]["status"] == "stopped"


def test_a_team_files_lead_has_its_goal_however_quick_a_teammate_is(claws, model, monkeypatch):
    (path := claws.workspace / "team.yaml").write_text(
        "name: shop\ntask: Ship it\nmembers:\n"
        "  - {role: boss, description: Decides, is_lead: true}\n"
        "  - {role: alice, description: Builds, initial_task: Build the cart}\n"
    )
    model.script("alice", use("SendMessage", to="lead", text="Cart built"))
    start = supervision.start

    def start_on_a_slow_machine(team, name):
        if name == "lead":
            wait_for(lambda: any(each.text == "Cart built" for each in inbox.unread(team, "lead")))
        start(team, name)
        wait_for(lambda: model.of(name))

    monkeypatch.setattr(supervision, "start", start_on_a_slow_machine)
    creation.start_from_file(claws.team, read_team_file(path), {})

    first = model.of("lead")[0].new_text
    assert "Ship it" in first and "Cart built" in first


@pytest.mark.parametrize("how", ["SIGTERM", "SIGHUP", "timeout", "budget", "failure"])
def test_a_run_that_is_cut_short_exits_1_and_leaves_nothing(claws, model, how):
    spend = {"output_tokens": 1_000_000} if how == "budget" else {}
    command = Answer([use("Bash", command="echo $$ > running; sleep 600")], usage=spend)
    model.script("lead", ApiError(401, "authentication_error", "no") if how == "failure" else command)
    run = claws.start("run", "go", "--budget", "1", *(["--timeout", "1"] if how == "timeout" else []))
    running = claws.workspace / "running"
    if how.startswith("SIG"):
        wait_for(running.exists)
        assert "Another `claws run`" in claws("run", "too", status=1).stderr
        run.send_signal(signal.Signals[how])

    cause = {"timeout": "timeout", "budget": "budget", "failure": "refused the key"}.get(how, "interrupted")
    assert cause in run.communicate()[1] and run.returncode == 1
    assert claws.json("status")["team"]["status"] == ("timed_out" if how == "timeout" else "stopped")
    assert not processes_under(claws.workspace) and not (running.exists() and is_running(running.read_text()))


def test_a_failure_fails_the_run_even_if_the_lead_shuts_that_teammate_down(claws, model):
    claws.settings(teamEnabled=True)
    model.script("lead", use("SpawnTeammate", name="alice", prompt="Review it"))
    model.script("alice", ApiError(403, "permission_error", "no"))
    model.always(
        "lead", lambda request: use("TeamControl", action="shutdown") if "failed" in request.new_text else "ok"
    )
    assert "claws: alice failed: The API refused the key" in claws("run", "go", status=1).stderr


def test_a_run_says_that_it_joins_a_running_team_and_fails_if_the_lead_is_interrupted(claws, model):
    model.script("lead", "Hello.", Answer(["Let me think"], hold=threading.Event()))
    claws("send", "lead", "hi")
    claws.settle()
    run = claws.start("run", "go")
    model.request("lead", 2)
    stopping.interrupt(claws.team, "user", "lead")
    progress, problems = run.communicate()
    assert "This team is already running" in progress
    assert "The lead did not finish" in problems and run.returncode == 1


def test_a_run_that_is_interrupted_while_it_starts_sends_no_goal(claws, model):
    stop = threading.Event()
    stop.set()
    report = headless_run.run_to_end(claws.team, "Ship it", {}, stop=stop)
    assert list(report.problems) == ["The run was interrupted."]
    assert "Ship it" not in [each.text for each in claws.mail("lead")]


def test_a_team_file_that_cannot_start_leaves_nothing_running(claws):
    (claws.workspace / "team.yaml").write_text(
        "name: shop\ntask: Ship it\nmembers:\n"
        "  - {role: boss, description: Decides, is_lead: true}\n"
        "  - {role: alice, description: Starts}\n"
        "  - {role: bob, description: Cannot, isolation: worktree}\n"
    )
    (claws.workspace / ".worktrees/bob/in the way").mkdir(parents=True)
    assert ".worktrees/bob" in claws("run", "--file", "team.yaml", status=1).stderr
    wait_for(lambda: not processes_under(claws.workspace))
    assert info_file(claws.team).get().state == "disbanded"


@pytest.mark.cold
def test_the_demo_builds_checks_and_merges_for_real(claws, tmp_path):
    folder = tmp_path / "tour"
    said = claws("demo", "--headless", "--dir", folder, env={"ANTHROPIC_API_KEY": ""}).stdout

    assert "the model is a script" in said and "The team is completed" in said
    assert {"shop/orders.py", "shop/page.py", "tests/test_flow.py"} <= set(git(folder, "ls-files").split())
    logs = {
        name: (folder / f".thclaws/state/team/agents/{name}/output.log").read_text()
        for name in ("backend", "frontend", "lead")
    }
    assert "775 != 1225" in logs["backend"] and "README.md" in logs["frontend"].partition("✉ claws")[2]
    assert "Ran 5 tests" in logs["lead"] and not processes_under(folder)
    assert "not an empty folder" in claws("demo", "--headless", "--dir", folder, status=1).stderr


def test_the_examples_are_valid_team_files():
    teams = {path.stem: read_team_file(path) for path in (ROOT / "examples").glob("*.toml")}
    assert {name: len(team.members) for name, team in teams.items()} == {"feature": 3, "review": 3, "debug": 3}
    assert teams["feature"].tasks[2].after == (0, 1)


def test_a_teams_flags_end_with_it(claws, model):
    claws("run", "first", "--accept-all", "--model", "opus", "--budget", "3")
    assert not accepts_all(claws.team) and "permissions" not in info_file(claws.team).get().options

    report = claws.json("run", "second", "--model", "one-with-no-price")
    assert report["team"]["budget_usd"] is None


def test_the_report_tells_of_uncommitted_work_and_outlasts_its_reader(claws, model):
    members = [{"name": "alice", "isolation": "worktree", "prompt": "Write it"}]
    plan = [use("TeamCreate", name="shop", agents=members), use("SpawnTeammate", name="alice")]
    model.script("lead", plan)
    model.script("alice", use("Write", file_path="feature.py", content="pass"))
    assert "team/alice: not committed: feature.py" in claws("run", "go").stdout
    model.heard("lead", "not committed: feature.py")

    give_up = [use("TeamControl", action="disband"), use("TeamControl", action="delete")]
    model.script("lead", [plan[0], use("TeamTaskCreate", subject="Hard", description="Hard")], give_up)
    run = claws.start("run", "again")
    run.stdout.close()
    assert "1 task left open" in run.stderr.read() and run.wait() == 1
    model.heard("lead", "this run's report must list them")


def test_under_nohup_a_hang_up_does_not_end_the_run(claws, model):
    release = threading.Event()
    model.script("lead", Answer([use("Bash", command="true")], hold=release), "Done.")
    claws.command = ("nohup", *claws.command)
    run = claws.start("run", "go")
    model.request("lead", 1)
    run.send_signal(signal.SIGHUP)
    release.set()
    assert "Done." in run.communicate()[0] and run.returncode == 0
