"""Dependencies carry code."""

import subprocess
import sys

import pytest

from claws_tui.errors import ClawsError
from claws_tui.state import agents
from claws_tui.team.checkouts import unmerged
from claws_tui.team.tasks import claiming, dependencies, task_queue
from tests.harness import git
from tests.team.shop import commit, on_disk, settings, write


def can_write(shop, name):
    agents.activity_file(shop.team, name).update(tools=("Write", "Edit"))


def test_a_worktree_gets_the_recorded_commits_and_the_target(shop):
    alice, _, carol = map(shop.hire, ("alice", "bob", "carol"))
    first, second = shop.do("alice", {"a.txt": "a\n"}), shop.do("bob", {"b.txt": "b\n"})
    commit(alice, {"later.txt": "not part of the task\n"})
    commit(shop.root, {"user.txt": "u\n"})
    write(carol, {"scratch.txt": "mine\n"})

    note = shop.start("carol", shop.task("carol", after=[first, second]))

    assert note == "Your worktree now has the code of main, task #1, task #2."
    assert set(on_disk(carol)) == {"README.md", ".gitignore", "app.txt", "a.txt", "b.txt", "user.txt", "scratch.txt"}


def test_a_conflict_is_the_first_thing_to_resolve(shop):
    *_, carol = map(shop.hire, ("alice", "bob", "carol"))
    blockers = [shop.do("alice", {"app.txt": "alice's\n"}), shop.do("bob", {"app.txt": "bob's\n"})]

    note = shop.start("carol", task := shop.task("carol", after=blockers))

    assert note.startswith("First of all: a merge of task #2") and "conflict in: app.txt" in note
    assert "conflict in: app.txt" in shop.start("carol", task), "it is safe to repeat after a crash"
    with pytest.raises(ClawsError, match=r"conflict markers: app\.txt"):
        shop.complete("carol", task)
    write(carol, {"app.txt": "both\n"})
    shop.complete("carol", task)
    assert shop.merge("carol").ok and all(shop.details(each).merged for each in [*blockers, task])


def test_uncommitted_edits_in_the_way_are_kept(shop):
    _, bob = shop.hire("alice"), shop.hire("bob")
    first = shop.do("alice", {"README.md": "# Shop\nalice's\n"})
    write(bob, {"README.md": "bob's\n# Shop\n"})
    shop.start("bob", shop.task("bob", after=[first]))
    assert (bob / "README.md").read_text() == "bob's\n# Shop\nalice's\n"


def test_a_review_between_two_tasks_does_not_hide_the_first(shop):
    *_, carol = map(shop.hire, ("alice", "bob", "carol"))
    review = shop.do("bob", {}, after=[shop.do("alice", {"a.txt": "a\n"})])
    shop.start("carol", shop.task("carol", after=[review]))
    assert (carol / "a.txt").exists()


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_shared_tree_waits_for_the_merge_and_the_lead_is_told_once(shop, by_hand):
    shop.hire("alice"), shop.hire("bob", isolation=None)
    shop.start("alice", first := shop.task("alice"))
    second = shop.task("bob", after=[first])
    write(shop.team.worktree("alice"), {"a.txt": "a\n"})
    shop.complete("alice", first)

    assert claiming.claim_next(shop.team, "bob") is None
    with pytest.raises(ClawsError, match="not merged yet"):
        shop.start("bob", second)
    view = task_queue.view_of(shop.team, task_queue.find_task(shop.team, second))
    assert "waits for #1 to be merged" in str(view) and view.to_json()["awaits_merge"] == [first]
    (letter,) = shop.mail("lead")
    assert "#2 waits for #1 to be merged" in letter

    if by_hand:
        git(shop.root, "merge", "--quiet", "team/alice")
        assert unmerged.head_moved(shop.team)
        unmerged.notice_merges(shop.team)
    else:
        git(shop.root, "branch", "release")
        shop.merge(into="release")
        assert claiming.claim_next(shop.team, "bob") is None, "the shared tree still lacks the code"
        shop.merge()
    assert claiming.claim_next(shop.team, "bob").id == second and not unmerged.head_moved(shop.team)


def test_a_teammate_that_cannot_write_claims_only_what_is_reserved(shop):
    shop.hire("bob", isolation=None)
    agents.activity_file(shop.team, "bob").update(tools=("Read",))
    shop.task()
    assert claiming.claim_next(shop.team, "bob") is None
    reserved = shop.task("bob")
    assert claiming.claim_next(shop.team, "bob").id == reserved


def test_a_task_that_wrote_nothing_runs_no_git_on_the_way_to_the_next(shop, git_calls):
    settings(autoMerge=True)
    for name in ("alice", "bob"):
        shop.hire(name, isolation=None)
        can_write(shop, name)
    shop.start("alice", first := shop.task("alice"))
    second = shop.task(after=[first])
    git_calls.clear()

    shop.complete("alice", first)
    assert not unmerged.head_moved(shop.team)
    assert dependencies.prepare(shop.team, "bob", task := claiming.claim_next(shop.team, "bob")) is None

    assert task.id == second and git_calls == []


def test_a_long_unmerged_chain_costs_each_task_the_same(shop, git_calls):
    shop.hire("alice"), shop.hire("bob")
    after, costs = [], []
    for number in range(6):
        git_calls.clear()
        after = [shop.do(("alice", "bob")[number % 2], {f"{number}.txt": "x\n"}, after)]
        costs.append(len(git_calls))
    assert len(set(costs[2:])) == 1
    assert shop.start("alice", shop.task("alice", after)) == "Your worktree now has the code of task #6."


def test_status_does_not_load_gitpython(shop):
    shop.hire("alice")
    shop.do("alice", {"a.txt": "a\n"})
    command = [sys.executable, "-P", "-X", "importtime", "-m", "claws_tui", "status"]
    done = subprocess.run(command, cwd=shop.root, capture_output=True, text=True, check=True)
    assert "alice" in done.stdout and "git" not in {line.split("|")[-1].strip() for line in done.stderr.split("\n")}
