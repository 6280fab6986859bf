"""Goals with real agents: `claws new`, `history`, `diff`, `remove`, and a goal on a branch of its own."""

import shutil
import subprocess

import pytest

from claws_tui.state.roster import info_file
from tests.harness import ROOT, ApiError, git, use, wait_for
from tests.team.shop import commit, files_of, head, state_of, write


def team_of(*names, isolation="worktree", **more):
    return use("TeamCreate", name="shop", agents=[{"name": name, "isolation": isolation} for name in names], **more)


def task_for(name, subject):
    return [use("TeamTaskCreate", subject=subject, description=subject, owner=name), use("SpawnTeammate", name=name)]


def does(task_id, path, summary=None):
    return [
        use("Write", file_path=path, content=f"{path}\n"),
        use("TeamTaskComplete", task_id=task_id, summary=summary),
    ]


def test_new_saves_the_old_work_and_carries_nothing_over(claws, model):
    model.script("lead", [team_of("alice"), *task_for("alice", "Old work")], "Started.")
    model.script("alice", does("1", "old.txt"), use("Write", file_path="half.txt", content="h\n"), "Done.")
    claws("--budget", "5", "new", "The swordfish goal")
    model.heard("lead", "completed task #1")
    claws.settle()
    spent = claws.json("status")["team"]["cost_usd"]
    assert "not a valid name" in claws("new", "--branch", "a..b", status=1).stderr and claws.agent("alice").running

    started = claws.json("new")

    (saved,) = started["saved"]
    assert {"old.txt", "half.txt"} <= files_of(claws.workspace, saved) and not claws.team.worktree("alice").exists()
    status = claws.json("status")
    assert [each["name"] for each in status["agents"]] == ["lead"] and not claws.json("inbox")
    assert (status["team"]["cost_usd"], status["team"]["budget_usd"], status["tasks"]["completed"]) == (0, 5, 0)
    model.script("lead", use("Write", file_path="mine.txt", content="mine\n"), "Wrote it.")
    claws("send", "lead", "The next goal")
    assert "swordfish" not in model.heard("lead", "The next goal").everything
    claws.settle()
    old, new = claws.json("history")
    assert (old["id"], old["goal"], old["status"], old["cost_usd"]) == ("1", "The swordfish goal", "stopped", spent)
    assert old["base"] == old["head"] == head(claws.workspace) and old["saved_branches"] == [saved]
    assert (new["goal"], new["status"], new["report"]) == ("The next goal", "running", "Wrote it.")
    assert "old.txt" in open(claws.json("history", "1")["logs"]["alice"]).read()  # noqa: SIM115
    assert "#1 [completed, alice, not checked, not merged] Old work" in claws("history", "1").stdout
    assert "+mine" in claws("diff").stdout and claws("diff", "1").stdout == ""
    assert "no goal '9'" in claws("diff", "9", status=1).stderr


def test_the_goal_survives_team_create_and_a_second_run_replaces_a_failed_one(claws, model):
    model.script("lead", team_of("alice"), ApiError(400, "invalid_request_error"))
    claws("run", "First goal", status=1)
    assert info_file(claws.team).get().task == "First goal"

    report = claws.json("run", "Second goal")

    assert info_file(claws.team).get().task == report["goal"]["goal"] == "Second goal"
    assert [each["name"] for each in report["agents"]] == ["lead", "alice"]
    goals = claws.json("history")
    assert [(each["goal"], each["status"]) for each in goals] == [
        ("First goal", "stopped"),
        ("Second goal", "completed"),
    ]
    assert sum(each["cost_usd"] for each in goals) == pytest.approx(report["cost_usd"])
    claws("delete")
    assert claws.json("history") == goals


def test_a_run_that_joins_a_stopped_team_says_what_it_takes_over(claws, model):
    claws.settings(verify="true")
    git(claws.workspace, "remote", "add", "origin", str(claws.workspace))
    model.script("lead", [team_of("alice"), *task_for("alice", "Old work")], "Started.")
    model.script("alice", does("1", "old.txt"))
    model.always("lead", ApiError(400, "invalid_request_error"))
    claws("run", "--branch", "old", "First goal", status=1)
    assert "the work of #1" in claws("diff").stderr
    model.always("lead", "Done.")
    model.script("lead", use("TeamMerge"))

    said = claws("run", "Second goal").stdout

    assert "goal 2 takes over what goal 1 left: team/alice" in said
    assert "Old work (checked)" in claws("pr", "--dry-run").stdout


@pytest.mark.parametrize("again", [[], ["--branch", "other"]])
def test_what_a_lone_lead_left_on_its_branch_stays_out_of_the_next_run(claws, model, again):
    model.script("lead", use("Write", file_path="half.txt", content="h\n"), ApiError(400, "invalid_request_error"))
    claws("run", "--branch", "one", "First goal", status=1)
    model.script("lead", use("Write", file_path="typo.txt", content="t\n"), "Fixed.")

    said = claws("run", *again, "Second goal").stdout

    first, second = claws.json("history")
    (saved,) = first["saved_branches"]
    assert saved in said and "half.txt" in files_of(claws.workspace, saved)
    assert second["target"] == (again[1] if again else "main") and files_of(claws.workspace, "one") == {"README.md"}
    change = claws("diff").stdout
    assert "typo.txt" in change and "half.txt" not in change


@pytest.mark.parametrize("name", ["origin/main", "v1", "refs/heads/x"])
def test_a_branch_name_that_git_would_find_ambiguous_is_refused(claws, name):
    git(claws.workspace, "remote", "add", "origin", str(claws.workspace))
    git(claws.workspace, "tag", "v1")
    assert "would confuse" in claws("new", "--branch", name, status=1).stderr


def test_the_work_of_a_run_that_timed_out_stays_out_of_the_next(claws, model, tmp_path):
    claws.settings(autoMerge=True)
    model.script("lead", [team_of("alice"), *task_for("alice", "Old work")], "Started.")
    model.script("alice", use("Bash", command="echo old > old.txt && git add . && git commit -qm Old && sleep 600"))
    run = claws.start("run", "First goal")
    wait_for(lambda: claws.team.worktree("alice").exists() and "old.txt" in files_of(claws.workspace, "team/alice"))
    claws("disband")
    run.communicate()
    model.script("lead", [team_of("alice"), *task_for("alice", "New work")], "Started.")
    model.script("alice", does("2", "new.txt"))

    said = claws("run", "Second goal").stdout

    assert files_of(claws.workspace) == {"README.md", "new.txt"}
    (saved,) = claws.json("history", "1")["saved_branches"]
    assert "did not merge is on: team/alice" in said and "old.txt" in files_of(claws.workspace, saved)
    git(claws.workspace, "reset", "--quiet", "--hard", claws.json("history", "2")["base"])
    subprocess.run(["git", "apply"], input=claws("diff", "2").stdout, text=True, cwd=claws.workspace, check=True)
    assert (claws.workspace / "new.txt").exists()


def test_after_a_disband_only_a_new_request_starts_the_cost_and_mail_afresh(claws, model):
    disband = use("TeamControl", action="disband")
    model.script(
        "lead", team_of("alice"), use("SendMessage", to="user", text="Old news"), disband, team_of("bob"), disband
    )
    claws("new", "First goal")
    model.request("lead", 6)
    claws.settle()
    (first,) = claws.json("history")
    assert first["cost_usd"] == claws.json("status")["team"]["cost_usd"] and first["status"] == "disbanded"

    model.script("lead", team_of("carol"))
    claws("send", "lead", "Second goal")
    model.request("lead", 8)
    claws.settle()

    first, second = claws.json("history")
    assert second["goal"] == info_file(claws.team).get().task == "Second goal"
    assert second["cost_usd"] == claws.json("status")["team"]["cost_usd"] < first["cost_usd"]
    assert not claws.json("inbox")


def test_remove_frees_the_tasks_and_keeps_the_work(claws, model):
    model.script(
        "alice", use("Bash", command="echo a > a.txt && git add . && git commit -qm A && touch half && sleep 600")
    )
    claws("create", "shop", "--member", "alice:worktree", "--member", "bob")
    claws("task", "add", "Work", "--owner", "alice")
    claws("spawn", "alice")
    wait_for((claws.team.worktree("alice") / "half").exists)
    assert "lead cannot be removed" in claws("remove", "lead", status=1).stderr

    assert "#1" in claws("remove", "alice").stdout

    assert [each["name"] for each in claws.json("status")["agents"]] == ["lead", "bob"]
    assert [(each["status"], each["owner"]) for each in claws.json("task", "list")] == [("pending", None)]
    assert claws.json("merge")["branches"] == [] and (claws.team.worktree("alice") / "half").exists()
    claws("merge", "alice")
    assert "a.txt" in files_of(claws.workspace)


def test_a_lone_lead_on_its_own_branch_is_checked_and_committed(claws, model):
    claws.settings(verify="grep -q right total.txt")
    write(claws.workspace, {"README.md": "The user's edit\n"})
    before = state_of(claws.workspace)
    stray = claws.workspace / "stray.txt"
    model.script(
        "lead",
        [use("Write", file_path="total.txt", content="wrong\n"), use("Write", file_path=str(stray), content="s\n")],
        "Finished.",
        use("Bash", command=f"echo right > total.txt; python3 -c \"open('{stray}', 'w')\""),
        "The total is right now.",
    )

    said = claws("run", "--branch", "feature/total", "Add the total").stdout

    assert (
        "left alone" in model.request("lead", 2).errors[0]
        and "It is not committed" in model.request("lead", 3).new_text
    )
    assert state_of(claws.workspace) == before and "claws pr" in said
    log = git(claws.workspace, "log", "--format=%B", "main..feature/total")
    assert log == "Add the total\n\nThe total is right now."
    assert "+right" in claws("diff").stdout
    git(claws.workspace, "switch", "--quiet", "feature/total")


def test_on_its_own_branch_each_task_lands_as_one_commit(claws, model):
    claws.settings(autoMerge=True, verify="true")
    git(claws.workspace, "branch", "feature")
    commit(claws.workspace, {"main-only.txt": "m\n"})
    before = state_of(claws.workspace)
    members = [{"name": "alice", "isolation": "worktree"}, {"name": "bob", "isolation": "shared"}]
    then = use("TeamTaskCreate", subject="Add the API", description="", owner="alice", blocked_by=["1", "2"])
    create = use("TeamCreate", name="shop", agents=members)
    model.script("lead", [create, *task_for("alice", "Add the schema"), *task_for("bob", "Add the page"), then])
    wip = use("Bash", command="touch wip && git add . && git commit -qm wip")
    model.script("alice", [wip, *does("1", "schema.txt", "Two tables.")], "Done.", does("3", "api.txt"))
    model.script("bob", does("2", "page.txt"))

    report = claws.json("run", "--branch", "feature", "Build it")

    assert state_of(claws.workspace) == before and report["unmerged"] == []
    subjects = git(claws.workspace, "log", "--format=%s", "main..feature").splitlines()
    assert sorted(subjects) == ["Add the API", "Add the page", "Add the schema"]
    assert files_of(claws.workspace, "feature") == {"README.md", "wip", "schema.txt", "page.txt", "api.txt"}
    assert report["goal"]["head"] == head(claws.workspace, "feature")
    assert claws.json("new")["saved"] == [] and git(claws.workspace, "branch", "--list", "team/*") == ""


def test_a_version_1_team_opens_as_a_goal(claws):
    shutil.copytree(ROOT / "tests/fixtures/team-v1", claws.team.path)
    spent = claws.json("status")["team"]["cost_usd"]

    (goal,) = claws.json("history")

    assert (goal["id"], goal["status"], goal["cost_usd"], goal["target"]) == ("1", "running", spent, "main")
    assert goal["goal"] and len(goal["tasks"]) == 3 and goal["base"] == head(claws.workspace)
    claws("new")
    assert set(claws.json("history", "1")["logs"]) >= {"lead", "alice"}


def test_the_diff_keeps_the_leads_commit_once_it_has_a_team(claws, model):
    claws.settings(permissions={"allow": ["Bash"]})
    model.script("lead", use("Bash", command="echo a > first.txt && git add . && git commit -qm First"))
    model.script("lead", team_of("alice"), "Started.")
    claws("new", "Build the shop")
    model.request("lead", 3)
    claws.settle()

    assert claws.agent("alice") and "+++ b/first.txt" in claws("diff").stdout
