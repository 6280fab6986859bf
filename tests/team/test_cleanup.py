"""Removing a worktree, merged or not, is quick and loses nothing."""

import pytest

from claws_tui.cli.main import run
from claws_tui.errors import ClawsError
from claws_tui.repo import git as claws_git
from claws_tui.repo import worktree_backup
from claws_tui.state.roster import roster_file
from claws_tui.team.checkouts import set_aside
from tests.harness import git, wait_for
from tests.team.shop import commit, head, on_disk, state_of, write


def test_an_unmerged_worktree_is_set_aside_whole(shop):
    alice = shop.branch("alice", {"src/a.txt": "a\n", "src/deep/b.txt": "b\n"})
    loose = {"app.txt": b"changed\n", "src/new.txt": b"new\n", ".env": b"ignored\n", "id_rsa": b"secret\n"}
    write(alice, loose)
    before = head(alice)

    saved = set_aside.branch_of(shop.team, "alice")

    assert not alice.exists() and claws_git.tip(shop.root, "team/alice") is None
    (kept,) = worktree_backup.top(shop.root).glob("*/alice")
    assert on_disk(kept) == loose
    git(shop.root, "gc", "--quiet", "--prune=now")
    assert head(shop.root, f"{saved}^") == before
    assert git(shop.root, "diff", "--name-only", before, saved).split() == ["app.txt", "src/new.txt"]


def test_a_worktree_of_the_users_is_left_with_the_reason(shop):
    git(shop.root, "worktree", "add", "--quiet", "--detach", ".worktrees/alice")
    with pytest.raises(ClawsError, match="claws did not make them"):
        set_aside.branch_of(shop.team, "alice")
    assert head(shop.team.worktree("alice"))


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


def test_a_cleanup_takes_the_removed_worktree_off_the_roster(shop):
    shop.branch("alice", {"a.txt": "a\n"})
    assert roster_file(shop.team).get().member("alice").cwd
    assert shop.merge(cleanup=True).ok
    assert roster_file(shop.team).get().member("alice").cwd is None


def test_a_disband_after_a_cleanup_does_not_say_that_branches_are_kept(shop, capsys):
    shop.branch("alice", {"a.txt": "a\n"})
    shop.merge(cleanup=True)
    assert run(["-C", str(shop.root), "disband"]) == 0
    assert "No branch or worktree was removed." in capsys.readouterr().out
