"""A merge lands only what agents did for this goal, on its target or a named branch, whatever the user does in git."""

import os
import random
import re
import subprocess

import pytest

from claws_tui.config.team_files import MemberSpec, TeamSpec
from claws_tui.errors import ClawsError
from claws_tui.state import submissions
from claws_tui.state.folder import team_in
from claws_tui.team.checkouts import branches, edit_tracking
from claws_tui.team.core import goals
from claws_tui.team.lifecycle import creation, disbanding
from claws_tui.team.merge import merging
from claws_tui.team.status import changes, history
from tests.harness import git
from tests.team.shop import LINES, Shop, commit, files_of, head, on_disk, outcomes, settings, state_of, write


def lead_merges(shop, **options):
    return merging.merge(shop.team, "lead", **options)


@pytest.mark.parametrize("end", [disbanding.delete, disbanding.disband])
def test_a_teammate_of_the_same_name_does_not_inherit_abandoned_work(shop, end):
    write(shop.branch("alice", {"old.txt": "old\n"}), {"half.txt": "half\n"})
    shop.branch("bob", {"older.txt": "older\n"})
    end(shop.team, "user")
    creation.create_team(shop.team, "user", TeamSpec("next", (MemberSpec("alice"), MemberSpec("bob"))))

    shop.branch("alice", {"new.txt": "new\n"})

    assert outcomes(lead_merges(shop)) == outcomes(shop.merge()) | {"alice": "merged"} == {"alice": "merged"}
    assert "new.txt" in files_of(shop.root) and not {"old.txt", "half.txt", "older.txt"} & files_of(shop.root)
    saved = git(shop.root, "branch", "--format=%(refname:short)", "--list", "saved/*")
    assert saved in str(shop.spawned) and {"old.txt", "half.txt"} <= files_of(shop.root, saved)
    with pytest.raises(ClawsError, match="bob has no branch"):
        lead_merges(shop, only=["bob"])


def test_a_task_that_starts_while_the_user_is_on_an_experiment_does_not_bring_it(shop):
    settings(autoMerge=True)
    alice = shop.hire("alice")
    git(shop.root, "switch", "--quiet", "-c", "experiment")
    commit(shop.root, {"experiment.txt": "e\n"})
    bob = shop.hire("bob")
    tasks = {name: shop.task(name) for name in ("alice", "bob")}
    for name, task in tasks.items():
        shop.start(name, task)
    git(shop.root, "switch", "--quiet", "main")
    write(alice, {"a.txt": "a\n"})
    # Even a teammate that merges the experiment itself does not make it the goal's work.
    git(bob, "merge", "--quiet", "experiment")
    write(bob, {"b.txt": "b\n"})

    for name, task in tasks.items():
        assert "It is merged" in shop.complete(name, task)

    assert {"a.txt", "b.txt"} <= files_of(shop.root) and "experiment.txt" not in files_of(shop.root)
    assert git(shop.root, "branch", "--contains", "experiment", "--list", "main") == ""


def test_the_lead_merges_into_the_target_and_the_user_into_what_is_checked_out(shop):
    git(shop.root, "branch", "release")
    commit(shop.root, {"main-only.txt": "m\n"})
    shop.hire("alice")
    shop.do("alice", {"a.txt": "a\n"})
    git(shop.root, "switch", "--quiet", "release")
    before = state_of(shop.root)

    assert lead_merges(shop).into == "main"
    assert state_of(shop.root) == before and "a.txt" in files_of(shop.root, "main")

    git(shop.root, "switch", "--quiet", "main")
    commit(shop.root, {"later.txt": "l\n"})
    git(shop.root, "switch", "--quiet", "release")
    shop.do("alice", {"b.txt": "b\n"})
    report = shop.merge()

    assert report.into == "release" and "Left out" in str(report)
    assert git(shop.root, "diff", "--name-only", before[0], "release").split() == ["a.txt", "b.txt"]
    assert outcomes(shop.merge()) == {"alice": "nothing to merge"}


@pytest.mark.parametrize("rewrite", ["amend", "drop", "drop and forget"])
def test_a_commit_that_the_user_rewrote_does_not_come_back(shop, rewrite):
    commit(shop.root, {"password.txt": "hunter2\n", "app.txt": LINES.replace("line 1\n", "mistake\n")})
    alice = shop.hire("alice")
    shop.do("alice", {"app.txt": (alice / "app.txt").read_text().replace("line 20", "alice")})
    if rewrite == "amend":
        write(shop.root, {"password.txt": None, "app.txt": LINES.replace("line 1\n", "mended\n")})
        git(shop.root, "commit", "--quiet", "--all", "--amend", "--no-edit")
    else:
        git(shop.root, "reset", "--quiet", "--hard", "HEAD^")
    if rewrite == "drop and forget":
        git(shop.root, "reflog", "expire", "--expire=now", "--all")
    expected = on_disk(shop.root) | {"app.txt": (shop.root / "app.txt").read_bytes().replace(b"line 20", b"alice")}

    assert outcomes(lead_merges(shop)) == {"alice": "merged"}

    assert on_disk(shop.root) == expected and "password" not in git(shop.root, "log", "--stat")
    assert branches.commits_ahead(shop.team) == {"alice": 0} and shop.details("1").merged
    shop.start("alice", shop.task("alice"))
    assert on_disk(alice) == expected


def test_the_command_that_a_conflict_after_a_rewrite_advises_works(shop):
    commit(shop.root, {"dropped.txt": "d\n"})
    alice = shop.branch("alice", {"app.txt": "alice's\n", "a.txt": "a\n"})
    git(shop.root, "reset", "--quiet", "--hard", "HEAD^")
    commit(shop.root, {"app.txt": "the user's\n"})

    assert outcomes(lead_merges(shop)) == {"alice": "conflict"}

    assert "+the user's" in shop.mail("alice")[-1]
    subprocess.run(shop.mail("alice")[-1].split("`")[1], shell=True, cwd=alice, capture_output=True)
    write(alice, {"app.txt": "both\n"})
    git(alice, "commit", "--quiet", "--all", "-m", "Resolve")
    assert outcomes(lead_merges(shop)) == {"alice": "merged"}
    assert on_disk(shop.root).keys() == {"README.md", ".gitignore", "app.txt", "a.txt"}


@pytest.mark.parametrize("leave", [("--detach",), ("-c", "experiment")])
def test_shared_tree_work_never_lands_off_the_target(shop, leave):
    shop.hire("bob", isolation="shared")
    git(shop.root, "switch", "--quiet", *leave)
    commit(shop.root, {"experiment.txt": "e\n"})
    before = state_of(shop.root)
    shop.start("bob", task := shop.task("bob"))
    shop.edit("bob", shop.root, {"b.txt": "b\n", "app.txt": "bob's\n"})

    said = shop.complete("bob", task)

    assert "the workspace has gone from main" in said and state_of(shop.root) == before
    assert shop.details(task).merged is False and head(shop.root, "team/bob") == shop.details(task).commit
    assert [each.state for each in submissions.queued(shop.team)] == ["held"]
    git(shop.root, "switch", "--quiet", "main")
    assert outcomes(shop.merge()) == {"bob": "merged"}
    assert "b.txt" in files_of(shop.root) and "experiment.txt" not in files_of(shop.root)
    assert shop.details(task).merged and not submissions.queued(shop.team)


def test_a_goal_that_began_on_no_branch_keeps_its_commits_and_holds_its_merges(workspace):
    git(workspace, "switch", "--quiet", "--detach")
    shop = Shop(team_in(workspace))
    shop.hire("bob", isolation="shared")
    shop.start("bob", task := shop.task("bob"))
    shop.edit("bob", workspace, {"b.txt": "b\n"})
    shop.complete("bob", task)
    git(workspace, "switch", "--quiet", "main")

    assert git(workspace, "for-each-ref", "--contains", shop.details(task).commit, "refs/heads")
    with pytest.raises(ClawsError, match="began on no branch"):
        lead_merges(shop)


def test_a_target_that_is_gone_holds_the_merge(shop):
    settings(autoMerge=True)
    shop.hire("alice")
    git(shop.root, "branch", "--move", "trunk")
    shop.do("alice", {"a.txt": "a\n"})
    assert "main, is gone" in shop.said and "a.txt" not in files_of(shop.root)
    with pytest.raises(ClawsError, match="only the user can say"):
        lead_merges(shop)
    assert outcomes(shop.merge()) == {"alice": "merged"} and not submissions.queued(shop.team)
    shop.do("alice", {"b.txt": "b\n"})
    assert "b.txt" in files_of(shop.root, "trunk")


def test_another_checkout_of_the_repository_leaves_this_teams_branches_alone(shop, tmp_path):
    alice = shop.branch("alice", {"a.txt": "a\n"})
    git(shop.root, "worktree", "add", "--quiet", "-b", "other", tmp_path / "other")
    other = Shop(team_in(tmp_path.resolve() / "other"))
    before = state_of(alice)

    assert other.merge(cleanup=True).branches == ()
    with pytest.raises(ClawsError, match="another checkout"):
        other.hire("alice")
    assert state_of(alice) == before and "a.txt" not in files_of(other.root)


def test_a_goals_diff_leaves_out_what_the_user_committed_meanwhile(shop):
    settings(autoMerge=True)
    shop.hire("alice")
    shop.do("alice", {"a.txt": "a\n"})
    commit(shop.root, {"users.txt": "u\n"})
    shop.do("alice", {"b.txt": "b\n"})
    shop.do("alice", {"undone.txt": "u\n"})
    shop.undo()

    patch = history.patch(shop.team, history.find(shop.team, None))

    assert [line for line in patch.splitlines() if line.startswith("+++")] == ["+++ b/a.txt", "+++ b/b.txt"]


def lead_runs(shop, command):
    edit_tracking.before_tool(shop.team, "lead", None, command)
    subprocess.run(["bash", "-ec", command], cwd=shop.root, check=True)
    edit_tracking.after_tool(shop.team, "lead", None, command)


@pytest.mark.parametrize("first", ["true", "git checkout -qb feature"])
def test_a_goals_diff_has_what_the_lead_committed_before_it_had_a_team(workspace, first):
    settings(autoMerge=True)
    shop = Shop(team_in(workspace))
    goals.note_request(shop.team, "Build the shop")
    shop.team.agent("lead").mkdir(exist_ok=True)
    commit(workspace, {"users-1.txt": "u\n"})
    lead_runs(shop, f"{first}; for n in 1 2; do echo $n > lead-$n.txt; git add .; git commit -qm $n; done")
    lead_runs(shop, "git mv lead-2.txt amended.txt; git commit -q --amend -m Amended")
    commit(workspace, {"users-2.txt": "u\n"})
    lead_runs(shop, "echo x > dropped.txt; git add .; git commit -qm Dropped")
    git(workspace, "reset", "--quiet", "--hard", "HEAD^")
    lead_runs(shop, "echo 3 > lead-3.txt; git add .; git commit -qm 3")
    creation.create_team(shop.team, "lead", TeamSpec("shop"))
    shop.hire("alice")
    shop.do("alice", {"a.txt": "a\n"})

    wanted = ["a.txt", "amended.txt", "lead-1.txt", "lead-3.txt"]
    patch = history.patch(shop.team, history.find(shop.team, None))
    assert re.findall(r"(?m)^\+\+\+ b/(.*)", patch) == wanted
    assert [each.path for each in changes.read(shop.team, changes.list_changes(shop.team)[-1]).files] == wanted


class BusyUser:
    """Works in git at random. Each file of theirs is called user-N, so no conflict gets in the way of the rule."""

    def __init__(self, root, seed):
        self.root = root
        self.random = random.Random(seed)
        self.count = 0

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True)

    def new_file(self):
        self.count += 1
        write(self.root, {f"user-{self.count}": f"{self.count}\n"})
        return f"user-{self.count}"

    def act(self):
        action = self.random.choice(
            ["switch", "switch", "commit", "commit", "amend", "drop", "rebase", "stash", "clean", "dirty"]
        )
        last = git(self.root, "diff-tree", "-r", "--name-only", "HEAD^", "HEAD").split()
        is_users_commit = bool(last) and all(name.startswith("user-") for name in last)
        if action == "switch":
            self.git("switch", *self.random.choice([["main"], ["main"], ["experiment"], ["release"], ["--detach"]]))
        elif action == "commit":
            self.git("add", name := self.new_file())
            self.git("commit", "-m", name)
        elif action == "amend":
            if is_users_commit:
                self.git("rm", "--force", *last)
            self.git("add", self.new_file())
            self.git("commit", "--amend", "--no-edit")
        elif action == "drop" and is_users_commit:
            self.git("reset", "--keep", "HEAD^")
        elif action == "rebase" and self.git("rebase", self.random.choice(["main", "release"])).returncode:
            self.git("rebase", "--abort")
        elif action == "stash":
            self.new_file()
            self.git("stash", self.random.choice(["--include-untracked", "--all"]))
        elif action == "clean":
            self.git("clean", "-fdx")
        elif action == "dirty":
            self.new_file()

    def branches(self):
        return {name: head(self.root, name) for name in ("main", "experiment", "release")}

    def loose_work(self):
        files = {name: content for name, content in on_disk(self.root).items() if name.startswith("user-")}
        return files, git(self.root, "stash", "list", "--format=%H")


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLAWS_TEST_SEEDS", 6))))
def test_the_rule_holds_while_the_user_works_in_git(shop, seed):
    root = shop.root
    commit(root, {"user-0": "0\n"})
    git(root, "branch", "experiment")
    git(root, "branch", "release")
    user = BusyUser(root, seed)
    dice = user.random
    settings(autoMerge=dice.random() < 0.7)
    places = {"alice": shop.hire("alice"), "bob": shop.hire("bob"), "carol": shop.hire("carol", isolation="shared")}

    def by_claws(action, allowed):
        before, loose = user.branches(), user.loose_work()
        action()
        for name, tip in user.branches().items():
            changes = git(root, "diff", "--name-status", "--no-renames", before[name], tip).splitlines()
            assert all(line.startswith("A\tagent-") for line in changes), (name, changes)
            assert tip == before[name] or name == allowed
            history_gained = git(root, "log", "--format=%s", f"{before[name]}..{tip}")
            assert "user-" not in history_gained
        assert user.loose_work() == loose

    for number in range(6):
        name = dice.choice(list(places))
        user.act()
        by_claws(lambda name=name: shop.start(name, shop.task(name)), None)
        user.act(), user.act()
        shop.edit(name, places[name], {f"agent-{number}": "work\n"})
        by_claws(lambda name=name, number=number: shop.complete(name, str(number + 1)), "main")
        user.act()
        if dice.random() < 0.5:
            by_claws(lambda: lead_merges(shop, squash=dice.random() < 0.3), "main")

    git(root, "switch", "--quiet", "--force", "main")
    by_claws(shop.merge, "main")
    assert {f"agent-{number}" for number in range(6)} <= files_of(root)
    assert all(shop.details(str(number + 1)).merged for number in range(6))
    git(root, "switch", "--quiet", "--force", "release")
    by_claws(shop.merge, "release")
