"""Removing a worktree, merged or not, is quick and loses nothing."""

import pytest

from claws_tui.repo import git as claws_git
from claws_tui.repo import undo_records, worktree_backup
from claws_tui.team.merge import cleanup
from tests.harness import git, wait_for
from tests.team.shop import commit, head, on_disk, state_of, write


def begin(shop):
    return undo_records.begin(shop.root, None, "user", "new goal")


@pytest.mark.parametrize("delete_branch", [False, True])
def test_an_unmerged_worktree_is_removed_and_comes_back_whole(shop, delete_branch):
    alice = shop.branch("alice", {"src/a.txt": "a\n", "src/deep/b.txt": "b\n"})
    shop.task("alice")
    write(alice, {"app.txt": "staged\n"})
    git(alice, "add", "app.txt")
    loose = {"app.txt": b"changed\n", "src/new.txt": b"new\n", ".env": b"ignored\n"}
    write(alice, loose)
    (alice / "src/deep/empty").mkdir()
    before = state_of(alice)

    removal = cleanup.remove_worktree(shop.team, "alice", begin(shop), delete_branch=delete_branch)

    assert removal.problem is None and not alice.exists()
    assert claws_git.tip(shop.root, "team/alice") == (None if delete_branch else before[0])
    assert on_disk(worktree_backup.place(shop.root, removal.saved.id, "alice")) == loose
    git(shop.root, "gc", "--quiet", "--prune=now")
    shop.undo()
    assert state_of(alice) == before and (alice / "src/deep/empty").is_dir()


def test_a_worktree_of_the_users_is_left_with_the_reason(shop):
    git(shop.root, "worktree", "add", "--quiet", "--detach", ".worktrees/alice")
    removal = cleanup.remove_worktree(shop.team, "alice", begin(shop), delete_branch=False)
    assert removal.problem == "claws did not make them." and head(shop.team.worktree("alice"))


def test_an_undo_right_after_a_large_cleanup_gets_every_file_and_the_trash_empties(shop):
    write(shop.root, {f"p{number % 7}/m{number}.txt": f"{number}\n" for number in range(1500)})
    git(shop.root, "add", ".")
    commit(shop.root, {"last.txt": "l\n"})
    git(shop.root, "commit", "--quiet", "-m", "Many files")
    alice = shop.hire("alice")
    write(alice, {"p1/m1.txt": "changed\n", "p2/build/out": "ignored\n"})
    write(shop.root / ".git/claws/trash", {"left-by-a-kill/0/read-only/a.txt": "a\n"})
    (shop.root / ".git/claws/trash/left-by-a-kill/0/read-only").chmod(0o555)
    before = state_of(alice)

    assert shop.merge(cleanup=True).branches[0].removed
    assert len(on_disk(worktree_backup.top(shop.root))) == 2
    shop.undo()

    wait_for(lambda: not list((shop.root / ".git/claws/trash").iterdir()))
    assert state_of(alice) == before
