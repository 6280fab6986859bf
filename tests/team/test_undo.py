"""Cleanup, and taking back a merge, a cleanup, a forced stop or a delete."""

import os
import shutil

import pytest

from claws_tui.errors import ClawsError
from claws_tui.repo import worktree_backup
from claws_tui.team.checkouts import set_aside
from claws_tui.team.lifecycle import disbanding, stopping
from claws_tui.team.merge import undo
from tests.harness import git
from tests.team.shop import commit, files_of, head, on_disk, outcomes, state_of, write


def branches(shop):
    return git(shop.root, "branch", "--format=%(refname:short)").split()


def test_a_merge_is_rewound_and_its_tasks_are_unmerged_again(shop):
    shop.hire("alice"), shop.branch("bob", {"README.md": None})
    task = shop.do("alice", {"a.txt": "a\n"})
    write(shop.root, {"app.txt": "mine\n"})
    before = state_of(shop.root)
    report = shop.merge()
    assert git(shop.root, "for-each-ref", "--format=%(refname)", "refs/claws") == report.saved

    assert "Undid the merge of team/alice, team/bob into main" in shop.undo()

    assert state_of(shop.root) == before and shop.details(task).merged is False
    assert [each.undone for each in undo.saved(shop.team)] == [True]
    with pytest.raises(ClawsError, match="nothing to undo"):
        shop.undo()
    assert outcomes(shop.merge()) == {"alice": "merged", "bob": "merged"} and shop.details(task).merged


@pytest.mark.parametrize("since", ["a commit", "a rebase", "a push"])
def test_it_reverts_where_it_cannot_rewind_and_the_branch_can_merge_again(shop, since):
    shop.hire("alice")
    task = shop.do("alice", {"a.txt": "a\n"})
    shop.merge()
    if since == "a commit":
        commit(shop.root, {"later.txt": "l\n"})
    elif since == "a rebase":
        git(shop.root, "switch", "--quiet", "--create", "upstream", "HEAD^")
        commit(shop.root, {"later.txt": "l\n"})
        git(shop.root, "rebase", "upstream", "main")
    else:
        git(shop.root, "update-ref", "refs/remotes/origin/main", "HEAD")
    before, files = head(shop.root), on_disk(shop.root)

    assert "reverted by a new commit" in shop.undo()

    assert head(shop.root, "HEAD^") == before and set(files) - set(on_disk(shop.root)) == {"a.txt"}
    assert shop.details(task).merged is False
    assert shop.merge().ok and on_disk(shop.root) == files and shop.details(task).merged


@pytest.mark.parametrize("committed", [False, True])
def test_later_work_on_the_same_file_is_never_discarded(shop, committed):
    shop.branch("alice", {"a.txt": "a\n"})
    shop.merge()
    (commit if committed else write)(shop.root, {"a.txt": "built on since\n"})
    before = state_of(shop.root)
    with pytest.raises(ClawsError, match=r"a\.txt"):
        shop.undo()
    assert state_of(shop.root) == before and undo.last(shop.team)


def test_an_earlier_merge_is_undone_by_its_id(shop):
    shop.branch("alice", {"a.txt": "a\n"}), shop.branch("bob", {"b.txt": "b\n"})
    first = shop.merge("alice").saved
    shop.merge("bob")
    shop.undo(first)
    assert not (shop.root / "a.txt").exists() and (shop.root / "b.txt").exists()
    for which, words in ((first, "undone already"), ("--all", "not the id")):
        with pytest.raises(ClawsError, match=words):
            shop.undo(which)


def test_it_names_a_branch_that_would_bring_the_merge_back(shop):
    shop.branch("alice", {"a.txt": "a\n"}), shop.hire("bob")
    shop.merge()
    shop.start("bob", shop.task("bob"))
    assert "brings it back: team/bob" in shop.undo()


def test_it_makes_a_branch_for_commits_whose_own_is_gone(shop):
    shop.branch("alice", {"a.txt": "a\n"})
    shop.merge(squash=True)
    set_aside.branch_of(shop.team, "alice")
    saved = shop.undo().rpartition("whose commits are on ")[2].rstrip(".")
    assert saved.startswith("saved/alice-") and "a.txt" in files_of(shop.root, saved)


@pytest.mark.parametrize("concluded", [False, True])
def test_a_resolution_made_by_hand_is_kept_under_a_ref(shop, concluded):
    shop.branch("alice", {"app.txt": "alice's\n", "a.txt": "a\n"})
    commit(shop.root, {"app.txt": "the user's\n"})
    write(shop.root, {"README.md": "unrelated\n"})
    before = state_of(shop.root)
    shop.merge(keep_conflicts=True)
    write(shop.root, {"app.txt": "resolved with care\n"})
    if concluded:
        git(shop.root, "add", "app.txt")
        git(shop.root, "commit", "--quiet", "--no-edit")

    shop.undo()

    assert state_of(shop.root) == before and not (shop.root / ".git/MERGE_HEAD").exists()
    assert git(shop.root, "grep", "-l", "resolved with care", *git(shop.root, "rev-list", "--glob=refs/claws").split())


def test_cleanup_and_its_undo_keep_every_byte(shop):
    commit(shop.root, {".gitattributes": "*.txt text\n"})
    alice = shop.branch("alice", {"a.txt": "a\n", "hidden.md": "h\n"})
    write(alice, {"app.txt": "staged\n"})
    git(alice, "add", "app.txt")
    git(alice, "update-index", "--skip-worktree", "hidden.md")
    write(alice, {"app.txt": "git would store this with LF\r\n", "README.md": None, "new/é\n.bin": b"\0\xff"})
    write(alice, {".env": "KEY=secret\n", "node_modules/x/index.js": "patched\n", "hidden.md": "unwatched\n"})
    (alice / "link").symlink_to("nowhere")
    (alice / "node_modules/x").chmod(0o555)
    (alice / "vendor").mkdir()
    git(alice / "vendor", "init", "--quiet")
    nested, before = commit(alice / "vendor", {"v.txt": "v\n"}), state_of(alice)

    report = shop.merge(cleanup=True)

    assert not alice.exists() and branches(shop) == ["main"] and f"is saved in {report.saved}" in str(report)
    assert len(git(shop.root, "worktree", "list").split("\n")) == 1
    assert "secret" not in git(shop.root, "log", "--all", "--patch", "--", "*.env")
    assert not list((shop.root / ".git/claws/kept").rglob("a.txt")), "what git holds takes no room"
    shop.undo()
    assert state_of(alice) == before and head(alice / "vendor") == nested
    assert (alice / "node_modules/x").stat().st_mode & 0o777 == 0o555
    assert not list((shop.root / ".git/claws/kept").glob("*/*"))


@pytest.mark.parametrize("deleted_by_hand", [False, True])
def test_detached_commits_survive_a_cleanup_and_a_gc(shop, deleted_by_hand):
    git(alice := shop.hire("alice"), "switch", "--quiet", "--detach")
    detached = commit(alice, {"a.txt": "a\n"})
    if deleted_by_hand:
        shutil.rmtree(alice)
    assert shop.merge(cleanup=True).branches[0].removed
    git(shop.root, "reflog", "expire", "--expire=now", "--all")
    git(shop.root, "gc", "--quiet", "--prune=now")
    shop.undo()
    assert head(alice) == detached


def test_undoing_a_cleanup_leaves_the_work_of_a_respawned_teammate(shop):
    write(alice := shop.hire("alice"), {"a.txt": "old\n", "b.txt": "old\n", ".env": "old\n"})
    shop.merge(cleanup=True)
    write(shop.hire("alice"), {"a.txt": "new\n", ".env": "new\n"})
    said = shop.undo()
    assert [(alice / name).read_text() for name in ("a.txt", "b.txt", ".env")] == ["new\n", "old\n", "new\n"]
    assert "having changed since: a.txt" in said and "stay in" in said


def test_cleanup_keeps_what_is_unmerged_unfinished_or_not_ours(shop):
    shop.branch("alice", {"app.txt": "alice's\n"})
    commit(shop.root, {"app.txt": "the user's\n"})
    git(shop.root, "branch", "team/bob")
    shop.hire("carol"), shop.task("carol")
    dave = shop.hire("dave")
    git(shop.root, "worktree", "add", "--quiet", "--detach", dave / "inner")
    before = branches(shop)

    kept = {each.name: each.notes[-1] for each in shop.merge(cleanup=True).branches}

    reasons = {"alice": "commits that main lacks", "bob": "did not make", "carol": "#1 to do", "dave": "inside it"}
    assert all(reason in kept[name] for name, reason in reasons.items()), kept
    assert branches(shop) == before and all(shop.team.worktree(name).is_dir() for name in ("alice", "carol", "dave"))


def test_installed_packages_go_after_a_week_and_the_rest_stays(shop):
    write(shop.hire("alice"), {"node_modules/x.js": "x", "build/env/pyvenv.cfg": "", "build/notes": "n", ".env": "e"})
    shop.merge(cleanup=True)
    (record,) = (shop.root / ".git/claws/kept").iterdir()
    worktree_backup.delete_old_caches(shop.root)
    assert len(on_disk(record)) == 4
    os.utime(record, (0, 0))
    worktree_backup.delete_old_caches(shop.root)
    assert set(on_disk(record / "alice")) == {"build/notes", ".env"}


@pytest.mark.parametrize("action", ["forced stop", "delete"])
def test_a_forced_stop_or_a_delete_saves_uncommitted_work(shop, action):
    alice = shop.branch("alice", {"a.txt": "a\n"})
    shop.hire("bob", isolation=None)
    write(alice, {"draft.txt": "d\n", "app.txt": "edited\n"})
    shop.edit("bob", shop.root, {"shared.txt": "s\n"})
    before = on_disk(alice), on_disk(shop.root)
    if action == "delete":
        disbanding.delete(shop.team, "user")
    else:
        stopping.force_stop(shop.team, "user", ["alice", "bob"])
    assert undo.last(shop.team).what == f"{action}, with the work of alice, bob"
    git(shop.root, "worktree", "remove", "--force", alice)
    git(shop.root, "branch", "-D", "team/alice")
    write(shop.root, {"shared.txt": None})

    shop.undo()

    assert (on_disk(alice), on_disk(shop.root)) == before
    assert outcomes(shop.merge()) == {"alice": "merged"}, "a deleted team's branches can still be merged"


def test_a_merge_that_the_user_has_already_taken_out_changes_nothing(shop):
    shop.branch("alice", {"app.txt": "alice\n"})
    before = head(shop.root)
    shop.merge()
    git(shop.root, "reset", "--quiet", "--hard", before)
    mine = commit(shop.root, {"app.txt": "mine\n"})
    assert "main no longer has that merge, so nothing changed" in shop.undo()
    assert head(shop.root) == mine


def test_undoing_a_cleanup_does_not_take_over_a_branch_that_the_user_has_made_since(shop):
    write(alice := shop.hire("alice"), {"draft.txt": "d\n"})
    shop.merge(cleanup=True)
    users = commit(shop.root, {"users.txt": "u\n"})
    git(shop.root, "branch", "team/alice")
    with pytest.raises(ClawsError, match="claws did not make it"):
        shop.undo()
    assert not alice.exists() and head(shop.root, "team/alice") == users
