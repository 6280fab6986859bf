"""A workspace that was renamed or copied still owns its worktrees, and a copy leaves the original alone."""

import shutil

import pytest

from claws_tui.repo import worktrees
from claws_tui.state.folder import team_in
from claws_tui.team.checks import work_so_far
from claws_tui.team.core import supervision
from claws_tui.team.doctor import examination
from claws_tui.team.doctor.findings import Severity
from claws_tui.team.execution.commands import NO_PROGRESS
from claws_tui.team.merge import review
from tests.harness import Claws, git, kill_everything, use
from tests.team.shop import Shop, commit, head, on_disk, settings, state_of, write


def every_byte(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["renamed", "copied"])
def move(request, shop):
    """Returns a function that gives the shop at its new place. The original must stay as it was at that moment."""
    before = {}

    def to_new_place():
        new = shop.root.with_name("moved")
        if request.param == "copied":
            shutil.copytree(shop.root, new, symlinks=True)
        else:
            shop.root.rename(new)
        before.update(every_byte(shop.root))
        return Shop(team_in(new))

    yield to_new_place
    assert every_byte(shop.root) == before


def test_cleanup_and_undo(shop, move):
    write(shop.branch("alice", {"a.txt": "a\n"}), {"draft.txt": "d\n"})
    before = state_of(shop.team.worktree("alice"))
    moved = move()

    (result,) = moved.merge(cleanup=True).branches

    assert result.removed and result.uncommitted == ("draft.txt",) and (moved.root / "a.txt").exists()
    assert list(worktrees.checkouts(moved.root)) == [moved.root]
    moved.undo()
    assert state_of(moved.team.worktree("alice")) == before


def test_undoing_a_merge_that_has_later_commits(shop, move):
    shop.branch("alice", {"a.txt": "a\n"})
    shop.merge()
    commit(shop.root, {"later.txt": "l\n"})
    moved = move()
    assert "can be merged again" in moved.undo()
    assert git(moved.team.worktree("alice"), "status", "--porcelain") == ""


def test_a_check_and_a_completion(shop, move):
    settings(verify="test -e a.txt", autoMerge=True)
    shop.hire("alice")
    shop.do("alice", {"a.txt": "a\n"})
    shop.start("alice", task := shop.task("alice"))
    write(shop.team.worktree("alice"), {"b.txt": "b\n"})
    moved = move()
    check = work_so_far.check_work(moved.team, "alice", NO_PROGRESS)
    assert check.ok and git(moved.root, "show", f"{check.commit}:b.txt") == "b"
    assert "It is merged" in moved.complete("alice", task) and (moved.root / "b.txt").exists()


def test_a_worktree_that_was_deleted_by_hand_comes_back(shop, move):
    alice = shop.branch("alice", {"a.txt": "a\n"})
    write(alice, {"staged.txt": "s\n"})
    git(alice, "add", ".")
    before = on_disk(alice)
    shutil.rmtree(alice)
    assert on_disk(move().hire("alice")) == before


def test_the_links_are_mended_before_any_agent_runs(shop, move):
    shop.hire("alice")
    moved = move()
    supervision.ensure_supervisor(moved.team)
    supervision.wait_for_supervisor_exit(moved.team)
    assert commit(moved.team.worktree("alice"), {"a.txt": "a\n"}) == head(moved.root, "team/alice")


def test_the_review_shows_uncommitted_files(shop, move):
    write(shop.branch("alice", {"a.txt": "a\n"}), {"draft.txt": "d\n"})
    assert [each.path for each in review.review(move().team, "alice").uncommitted] == ["draft.txt"]


def test_a_stopped_team_is_resumed_merged_and_cleaned_up_by_command(claws, model):
    claws("spawn", "alice", "--isolation", "worktree", "--prompt", "Wait")
    claws.settle()
    claws("stop")
    moved = Claws(claws.workspace.rename(claws.workspace.with_name("moved")))
    model.script("alice", use("Bash", command="echo a > a.txt && git add -A && git commit -m Add"))
    try:
        moved("resume")
        moved("send", "alice", "Go on")
        model.request("alice", 3)
        moved.settle()
        assert "worktree and branch are removed" in moved("merge", "--cleanup").stdout
        assert (moved.workspace / "a.txt").read_text() == "a\n"
    finally:
        kill_everything(moved.workspace)


def test_doctor_sees_the_links_and_mends_them(shop, move):
    shop.hire("alice")
    moved = move()

    def verdicts(**options):
        return [each.verdict for each in examination.examine(moved.team, **options) if "links" in each.text]

    assert verdicts() == verdicts() == [Severity.PROBLEM]
    assert verdicts(fix=True) == [Severity.FIXED] and verdicts() == []
    assert git(moved.team.worktree("alice"), "rev-parse", "--git-common-dir") == str(moved.root / ".git")


def test_a_copy_does_not_merge_into_the_originals_other_worktree(shop, move, tmp_path):
    git(shop.root, "worktree", "add", "--quiet", "-b", "release", release := tmp_path / "release")
    shop.branch("alice", {"a.txt": "a\n"})
    moved = move()
    assert moved.merge(into="release").ok
    assert git(moved.root, "show", "release:a.txt") == "a" and not (release / "a.txt").exists()


def test_a_worktree_that_the_repository_has_no_record_of_is_not_used(shop, move):
    shop.hire("alice")
    moved = move()
    shutil.rmtree(moved.root / ".git/worktrees")
    assert not worktrees.is_intact(moved.team.worktree("alice"))
    assert any("not a worktree of this repository" in each.text for each in examination.examine(moved.team, fix=True))


def test_a_workspace_that_is_a_linked_worktree_is_moved(shop, tmp_path):
    git(shop.root, "worktree", "add", "--quiet", "-b", "feature", tmp_path / "linked")
    Shop(team_in(tmp_path / "linked")).branch("alice", {"a.txt": "a\n"})
    git(shop.root, "worktree", "move", tmp_path / "linked", tmp_path / "moved")
    assert Shop(team_in(tmp_path / "moved")).merge(cleanup=True).branches[0].removed
    assert len(worktrees.checkouts(shop.root)) == 2
