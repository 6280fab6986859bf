"""The same rules with real agents, through the tools and the commands."""

from tests.harness import git, use, wait_for
from tests.team.shop import write


def test_a_failed_check_is_fixed_then_the_merge_starts_the_task_that_waited(claws, model):
    claws.settings(verify="grep -q right total.txt", worktree={"setup": "echo installing things"})
    model.script(
        "alice",
        [use("Write", file_path="total.txt", content="wrong\n"), use("TeamTaskComplete", task_id="1")],
        [use("Bash", command="echo right > total.txt"), use("TeamTaskComplete", task_id="1")],
    )
    model.script("bob", [use("Bash", command="cp total.txt copy.txt"), use("TeamTaskComplete", task_id="2")])
    claws("create", "shop", "--member", "alice:worktree", "--member", "bob")
    claws("task", "add", "Total", "--owner", "alice")
    claws("task", "add", "Copy", "--owner", "bob", "--blocked-by", "1")
    claws("spawn", "bob"), claws("spawn", "alice")

    model.heard("alice", "The task stays open")
    model.heard("lead", "#2 waits for #1 to be merged")
    claws.settle()
    assert "installing things" in claws.log("alice") and not model.of("bob")

    model.script("lead", use("TeamMerge", only=["alice"], cleanup=True))
    claws("send", "lead", "Merge it.")
    model.heard("lead", "Its worktree and branch are removed")
    model.heard("bob", "Committed in the shared tree: copy.txt")
    assert [(each["checked"], each["merged"]) for each in claws.json("task", "list")] == [(True, True)] * 2
    assert claws.agent("alice").state == "stopped" and git(claws.workspace, "status", "--porcelain") == ""


def test_cleanup_skips_a_teammate_that_declines_and_a_deleted_worktree_comes_back(claws, model):
    folder = claws.team.worktree("alice")
    work = "echo a > a.txt && git add . && git commit -qm Work && touch began; until [ -e go ]; do sleep 0.05; done"
    model.script("alice", use("Bash", command=work))
    claws("spawn", "alice", "--isolation", "worktree", "--prompt", "Work.")
    wait_for((folder / "began").exists)

    (result,) = claws.json("merge", "--cleanup")["branches"]

    assert (result["outcome"], result["removed"], result["uncommitted"]) == ("merged", False, ["began"])
    assert "still running" in result["notes"][-1] and claws.agent("alice").state == "working"
    write(folder, {"go": ""})
    claws.settle()
    git(claws.workspace, "worktree", "remove", "--force", folder)
    model.script("alice", use("Read", file_path="a.txt"), use("Read", file_path="a.txt"))
    claws("send", "alice", "Go on.")
    model.heard("alice", "was deleted")
    assert (folder / "a.txt").exists()


def test_the_commands(claws, shop):
    shop.branch("alice", {"app.txt": "a\n"}), shop.branch("bob", {"app.txt": "b\n"})
    assert claws("undo", "--list").stdout == "Nothing is saved.\n"
    assert "no teammate 'carol'" in claws("merge", "carol", status=1).stderr
    assert "team/bob: 1 commit not merged: conflict in app.txt" in claws("merge", status=1).stdout
    (saved,) = claws.json("undo", "--list")
    assert saved["description"] == "merge of team/alice into main"
    assert "Undid the merge" in claws("undo", saved["ref"]).stdout
    assert "nothing to undo" in claws("undo", status=1).stderr
