"""A merge, a cleanup or an undo that is killed halfway leaves something that the next one copes with."""

import itertools
import os
import shutil
import signal
from types import SimpleNamespace

import pytest

from claws_tui.repo import git as claws_git
from claws_tui.team.merge import undo
from tests.harness import Claws, git, is_running, wait_for
from tests.team.shop import on_disk, settings, state_of, write


def changes_something(arguments):
    return (arguments[0] in ("update-ref", "worktree", "checkout-index") and "list" not in arguments) or (
        "-u" in arguments and "--dry-run" not in arguments
    )  # fmt: skip


def in_a_child(work):
    """Whether it was killed."""
    if not (pid := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def killed_at(moment, work):
    """The moments are just before and just after each git command that changes something."""

    def doomed():
        attempt, moments = claws_git.run_unchecked, itertools.count()

        def counted(folder, *arguments, **options):
            if changes_something(arguments) and next(moments) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
            output = attempt(folder, *arguments, **options)
            if changes_something(arguments) and next(moments) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
            return output

        claws_git.run_unchecked = counted
        work()

    return in_a_child(doomed)


@pytest.fixture
def task(shop):
    alice = shop.hire("alice")
    task = shop.do("alice", {"a.txt": "a\n", "README.md": None, "z.txt": "z\n"})
    write(alice, {"draft.txt": "d\n", ".env": "e\n"})
    write(shop.root, {"app.txt": "the user's\n"})
    return task


def undo_all(shop):
    while undo.last(shop.team):
        shop.undo()


@pytest.mark.parametrize("killed", ["merge", "undo"])
def test_killed_at_any_step(shop, task, tmp_path, killed):
    alice = shop.team.worktree("alice")
    before = state_of(shop.root), state_of(alice)
    if killed == "undo":
        shop.merge(cleanup=True)
    shutil.copytree(shop.root, tmp_path / "copy", symlinks=True)

    for moment in itertools.count():
        if not killed_at(moment, shop.undo if killed == "undo" else lambda: shop.merge(cleanup=True)):
            break
        if killed == "merge" and moment % 2:
            assert shop.merge(cleanup=True).ok and shop.details(task).merged, moment
            assert git(shop.root, "status", "--porcelain") == "M app.txt", moment
        undo_all(shop)
        assert (state_of(shop.root), state_of(alice)) == before and not shop.details(task).merged, moment
        shutil.rmtree(shop.root)
        shutil.copytree(tmp_path / "copy", shop.root, symlinks=True)
    assert moment >= 8


def cut_the_power_in_a_merge(shop):
    """Returns the state of the checkout before that merge."""
    write(shop.root, {".git/info/attributes": "z.txt filter=cut\n"})
    before = state_of(shop.root)

    def merge():
        # Git runs this to write the last file, with the others written and its index locked.
        git(shop.root, "config", "filter.cut.smudge", f"kill -9 {os.getpid()} $PPID")
        shop.merge()

    assert in_a_child(merge)
    git(shop.root, "config", "--unset", "filter.cut.smudge")
    assert (shop.root / "a.txt").exists() and (shop.root / ".git/index.lock").exists()
    return before


@pytest.mark.parametrize("then", ["merge", "undo"])
def test_a_power_cut_while_the_files_are_being_written(shop, task, then):
    before = cut_the_power_in_a_merge(shop)
    if then == "undo":
        shop.undo()
        assert state_of(shop.root) == before
    else:
        assert shop.merge().ok and git(shop.root, "status", "--porcelain") == "M app.txt"
        assert set(on_disk(shop.root)) == {".gitignore", "app.txt", "a.txt", "z.txt"}


def test_a_merge_that_is_ended_takes_its_check_with_it(shop):
    settings(verify="echo $$ > new; mv new pid; exec sleep 600")
    shop.branch("alice", {"a.txt": "a\n"})
    before, pid = state_of(shop.root), shop.root / ".worktrees/.trial/pid"
    with Claws(shop.root).start("merge") as merging:
        wait_for(pid.exists)
        merging.terminate()
    wait_for(lambda: not is_running(pid.read_text()), "the check ending")
    assert state_of(shop.root) == before


def test_a_lock_of_the_users_own_git_is_respected_and_briefly_waited_for(shop, monkeypatch):
    monkeypatch.setattr("claws_tui.repo.git.LOCK_WAITS", (0,))
    shop.branch("alice", {"a.txt": "a\n"})
    before = state_of(shop.root)
    (shop.root / ".git/index.lock").touch()
    assert "index.lock" in str(shop.merge())
    assert state_of(shop.root) == before and (shop.root / ".git/index.lock").exists()
    let_go = SimpleNamespace(sleep=lambda seconds: (shop.root / ".git/index.lock").unlink())
    monkeypatch.setattr("claws_tui.repo.git.time", let_go)
    assert shop.merge().ok


def test_a_file_that_a_power_cut_left_half_written_is_taken_back(shop, task):
    before = cut_the_power_in_a_merge(shop)
    os.truncate(shop.root / "a.txt", 1)
    shop.undo()
    assert state_of(shop.root) == before
