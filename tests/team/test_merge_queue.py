"""The merge queue: one check for a batch, bisection, squashing, crashes and the review gate."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from claws_tui.errors import ClawsError
from claws_tui.repo import locks
from claws_tui.state import submissions
from claws_tui.state.atomic_io import locked
from claws_tui.team.checkouts import branches
from claws_tui.team.execution.commands import Progress
from claws_tui.team.merge import merging
from tests.harness import git, kill_everything, use, wait_for
from tests.team.shop import LINES, commit, files_of, head, on_disk, outcomes, settings, write

EIGHT = [f"t{number}" for number in range(8)]


@pytest.fixture
def checks(tmp_path):
    """Sets a check that fails on a file called bad, and returns how often it has run."""
    log = tmp_path / "counts" / "log"
    log.parent.mkdir()
    log.touch()

    def count():
        return len(log.read_text().split())

    count.settings = {
        "verify": f"echo ran >> {log}; if [ -e bad ]; then echo found a bad file; exit 1; fi",
        "bash": {"sandbox_write_paths": [str(log.parent)]},
    }
    settings(**count.settings)
    return count


@pytest.mark.parametrize(("bad", "most"), [(None, 1), ("t0", 7), ("t5", 7)])
def test_a_batch_costs_one_check_and_a_bad_branch_is_found_by_halves(shop, checks, bad, most):
    for name in EIGHT:
        shop.branch(name, {"bad" if name == bad else name: name})

    report = shop.merge()

    assert outcomes(report) == {name: "check failed" if name == bad else "merged" for name in EIGHT}
    assert 1 <= checks() <= most and all(each.checked == each.ok for each in report.branches)
    assert set(EIGHT) - {bad} <= files_of(shop.root) and "bad" not in files_of(shop.root)
    assert [name for name in EIGHT if "found a bad file" in "".join(shop.mail(name))] == list(filter(None, [bad]))
    assert not submissions.queued(shop.team)


def test_separate_submissions_share_a_check_and_are_undone_one_by_one(shop, checks, claws):
    names = ["alice", "bob", "carol", "dave"]
    for name in names:
        shop.branch(name, {"app.txt" if name in ("bob", "carol") else name: name})
    with ThreadPoolExecutor(4) as pool:
        with locked(locks.merge_lock(shop.root)):
            waiting = []
            for name in names:
                waiting.append(pool.submit(shop.merge, name))
                wait_for(lambda: len(submissions.queued(shop.team)) == len(waiting))
            shown = [(each["name"], each["status"]) for each in claws.json("status")["merge_queue"]]
            assert shown == [(name, "waiting") for name in names]
            assert "alice → main: waiting" in claws("status").stdout
        reports = [each.result() for each in waiting]

    assert [each.branches[0].outcome for each in reports] == ["merged", "merged", "conflict", "merged"]
    assert checks() == 1 and "+bob" in shop.mail("carol")[-1]
    shop.undo(reports[0].saved)
    assert "alice" not in files_of(shop.root) and "dave" in files_of(shop.root)
    shop.undo()
    assert "dave" not in files_of(shop.root) and (shop.root / "app.txt").read_text() == "bob"
    assert outcomes(shop.merge("alice", "dave")) == {"alice": "merged", "dave": "merged"}
    assert {"alice", "dave"} <= files_of(shop.root)


def test_one_that_is_withdrawn_during_the_check_does_not_land(shop, tmp_path):
    settings(verify=f"until [ -e {tmp_path}/go ]; do sleep 0.02; done")
    shop.branch("alice", {"a.txt": "a\n"}), shop.branch("bob", {"b.txt": "b\n"})
    cancel = threading.Event()
    is_checking = threading.Event()

    def bobs_merge():
        # It waits from before the lock is free, and never gets to take it.
        def on_wait(what):
            is_checking.wait()

        return shop.merge("bob", progress=Progress(cancel, on_wait=on_wait))

    with ThreadPoolExecutor(2) as pool:
        with locked(locks.merge_lock(shop.root)):
            bobs = pool.submit(bobs_merge)
            wait_for(lambda: submissions.queued(shop.team))
            alices = pool.submit(shop.merge, "alice")
            wait_for(lambda: len(submissions.queued(shop.team)) == 2)
        wait_for(lambda: {each.state for each in submissions.queued(shop.team)} == {"checking"})
        cancel.set()
        is_checking.set()
        with pytest.raises(ClawsError, match="Interrupted"):
            bobs.result()
        (tmp_path / "go").touch()
        assert alices.result().ok

    assert "a.txt" in files_of(shop.root) and "b.txt" not in files_of(shop.root)


def test_a_submission_survives_the_death_of_every_process(claws, model, shop, tmp_path):
    claws.settings(verify=f"until [ -e {tmp_path}/go ]; do sleep 0.02; done")
    shop.branch("alice", {"a.txt": "a\n"})
    model.script("lead", use("TeamMerge"))
    claws("send", "lead", "Merge it.")
    wait_for(lambda: [each.state for each in submissions.queued(shop.team)] == ["checking"])
    kill_everything(tmp_path)
    (tmp_path / "go").touch()

    claws("resume")

    model.heard("lead", "team/alice: merged 1 commit, checked")
    assert "a.txt" in files_of(shop.root)
    wait_for(lambda: not submissions.queued(shop.team))


def test_squashing_makes_one_commit_for_each_task(shop):
    start = head(shop.root)
    alice, bob = shop.hire("alice"), shop.hire("bob")
    shop.start("alice", first := shop.task("alice", subject="Add the schema"))
    commit(alice, {"app.txt": "one\n"}, "wip")
    write(alice, {"schema.txt": "s\n"})
    shop.complete("alice", first, "Two tables.")
    shop.start("bob", second := shop.task("bob", [first], "Add the page"))
    write(bob, {"app.txt": "two\n"})
    shop.complete("bob", second)
    commit(bob, {"page.txt": "p\n"}, "oops")

    report = shop.merge("bob", "alice", squash=True, cleanup=True)

    assert git(shop.root, "log", "--format=%s", f"{start}..").splitlines() == ["Add the page", "Add the schema"]
    assert "Two tables." in git(shop.root, "log", "-1", "HEAD^") and "page.txt" in files_of(shop.root)
    assert all(each.removed for each in report.branches) and shop.details(first).merged and shop.details(second).merged
    shop.undo()
    assert head(shop.root) == start and not shop.details(second).merged
    assert branches.commits_ahead(shop.team)["bob"] == 4


def test_a_squashed_branch_goes_on_without_conflicting_with_itself(shop):
    alice = shop.branch("alice", {"app.txt": LINES.replace("line 5", "first")})
    shop.merge(squash=True)
    commit(alice, {"app.txt": LINES.replace("line 5", "second")}, "Change it again")
    assert [len(each.commits) for each in shop.merge().branches] == [1]
    assert "second" in (shop.root / "app.txt").read_text()

    commit(shop.root, {"users.txt": "u\n"})
    shop.undo()
    assert "first" in (shop.root / "app.txt").read_text()
    assert outcomes(shop.merge()) == {"alice": "merged"}
    assert "second" in (shop.root / "app.txt").read_text()

    commit(shop.root, {"app.txt": LINES.replace("line 5", "the user's")})
    shop.start("alice", shop.task("alice"))
    assert on_disk(alice) == on_disk(shop.root)


def test_with_review_by_the_user_only_their_own_merge_lands(shop):
    settings(review="user", autoMerge=True)
    start = head(shop.root)
    assert shop.hire("alice", isolation="shared") == shop.team.worktree("alice")
    task = shop.do("alice", {"a.txt": "a\n"})

    assert "waits for the user's review" in shop.said and "claws merge alice" in shop.mail("user")[-1]
    assert outcomes(merging.merge(shop.team, "lead")) == {"alice": "held for the user"}
    with pytest.raises(ClawsError, match="review gate"):
        merging.merge(shop.team, "lead", keep_conflicts=True)
    assert head(shop.root) == start and [each.state for each in submissions.queued(shop.team)] == ["held"]
    assert outcomes(shop.merge()) == {"alice": "merged"}
    assert shop.details(task).merged and not submissions.queued(shop.team)


def start_alice(claws):
    claws("create", "shop", "--member", "alice:worktree")
    claws("task", "add", "Add the total", "--owner", "alice")
    claws("spawn", "alice")


def finish_with(content):
    return [use("Write", file_path="total.txt", content=content), use("TeamTaskComplete", task_id="1")]


def test_a_reviewer_gets_the_task_and_the_diff_runs_the_code_and_sends_findings(claws, model):
    claws.settings(review="agent", autoMerge=True)
    model.script("alice", finish_with("wrong\n"), finish_with("right\n"))
    tamper = f"cat total.txt; echo x > {claws.workspace}/tampered; echo x >> total.txt"
    model.script(
        "reviewer/alice",
        [use("Bash", command="cat total.txt"), use("Bash", command=tamper)],
        use("SubmitReview", approve=False, findings="total.txt:1 is wrong."),
        "Done.",
        use("SubmitReview", approve=True),
    )
    start_alice(claws)

    assert "It is merged" in model.heard("alice", "Task #1 is completed").results[-1]

    first, second, _, again = model.of("reviewer/alice")[:4]
    assert "Add the total" in first.new_text and "+wrong" in first.new_text and len(first.body["messages"]) == 1
    assert {tool["name"] for tool in first.body["tools"]} & {"Write", "Edit", "SubmitReview"} == {"SubmitReview"}
    assert "wrong" in second.results[0] and not (claws.workspace / "tampered").exists()
    assert "total.txt:1 is wrong." in model.request("alice", 2).results[-1]
    assert "+right" in again.new_text and "total.txt:1 is wrong." in again.new_text
    assert (claws.workspace / "total.txt").read_text() == "right\n"


def test_after_two_rounds_the_review_goes_to_the_user(claws, model):
    claws.settings(review="agent", autoMerge=True)
    model.script("alice", finish_with("wrong\n"), finish_with("worse\n"))
    model.script("reviewer/alice", *[use("SubmitReview", approve=False, findings="Still wrong."), "Done."] * 2)
    start_alice(claws)

    model.heard("alice", "Whether to merge it is for the user to say")

    (held,) = claws.json("status")["merge_queue"]
    assert held["status"] == "held" and "round 2" in held["reason"] and "total.txt" not in files_of(claws.workspace)
    assert any("Still wrong." in each.text for each in claws.mail("user"))
    claws("merge")
    assert (claws.workspace / "total.txt").read_text() == "worse\n"


def test_a_verdict_holds_for_one_commit(claws, model, shop):
    claws.settings(review="agent", verify="test ! -e bad")
    alice = shop.branch("alice", {"bad": "b\n"})
    model.script("reviewer/alice", use("SubmitReview", approve=True), "Done.", "I forget to give a verdict.")

    assert outcomes(merging.merge(shop.team, "lead")) == {"alice": "check failed"}
    claws.settle()
    assert outcomes(merging.merge(shop.team, "lead")) == {"alice": "check failed"}
    assert len(model.of("reviewer/alice")) == 2

    git(alice, "mv", "bad", "good")
    git(alice, "commit", "--quiet", "-m", "Mend")
    report = merging.merge(shop.team, "lead")
    assert outcomes(report) == {"alice": "held for the user"} and "without a verdict" in str(report)
