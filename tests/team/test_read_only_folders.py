"""Read-only folders, as Go and Bazel leave them. Root is not stopped by one, so these tests give that power up."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor

from claws_tui.repo import worktrees
from tests.team.shop import head, settings, write

CAPABILITY_VERSION = 0x20080522


def as_an_ordinary_user(action):
    """Runs `action` in a thread that has no capabilities. The test's other threads keep theirs."""

    def run():
        if os.geteuid() == 0:
            header, nothing = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
            assert ctypes.CDLL(None).capset(header, nothing) == 0
        return action()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


def test_undoing_a_cleanup_brings_one_back(shop):
    alice = shop.branch("alice", {"a.txt": "a\n"})
    write(alice, {"build/x": "x\n"})
    (alice / "build").chmod(0o555)
    assert shop.merge(cleanup=True).branches[0].removed
    as_an_ordinary_user(shop.undo)
    assert (alice / "build/x").read_text() == "x\n" and (alice / "build").stat().st_mode & 0o777 == 0o555


def test_one_that_a_check_left_does_not_fail_the_next_merge(shop):
    settings(verify="test ! -e out/stray && mkdir -p out && touch out/stray && chmod 555 out")
    for name in ("alice", "bob"):
        shop.branch(name, {f"{name}.txt": "a\n"})
        assert as_an_ordinary_user(shop.merge).ok


def test_a_detached_checkout_is_removed_with_one(shop):
    worktrees.ensure_detached(shop.root, folder := shop.root / ".worktrees/.trial", head(shop.root))
    write(folder, {"out/stray": "x\n"})
    (folder / "out").chmod(0o555)
    as_an_ordinary_user(lambda: worktrees.remove_detached(shop.root, folder))
    assert not folder.exists()
