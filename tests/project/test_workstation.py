"""The first run's offer, and cancelling a check, in a real terminal."""

import json

import psutil
import pytest

from claws_tui.repo import locks
from claws_tui.state import atomic_io
from tests.harness import PATIENCE, is_running, wait_for
from tests.project import samples
from tests.team.shop import commit, head
from tests.terminal.pty import Terminal


def test_a_first_run_offers_to_try_and_save_the_check(claws):
    sample = samples.npm(claws.workspace)
    with Terminal(claws.command, claws.workspace, (100, 30)) as terminal:
        terminal.see("This looks like a Node project")
        terminal.type("\x0e")
        terminal.see("Set this project up?", sample.check)
        terminal.type("y")
        terminal.see("passed on a fresh checkout")
    assert json.loads((claws.workspace / ".thclaws/settings.json").read_text())["verify"] == sample.check


def test_a_merge_shows_what_it_waits_for_and_what_its_check_prints_and_can_be_cancelled(shop, claws):
    claws.settings(verify="echo '[b]testing'; sleep 600", keys={"team.merge": "ctrl+b"})
    shop.branch("alice", {"a.txt": "a\n"})
    before = head(shop.root)
    with Terminal(claws.command, claws.workspace, (100, 30)) as terminal:
        terminal.see("alice", "to lead")
        with atomic_io.locked(locks.merge_lock(shop.root)):
            terminal.type("\x02")
            terminal.see("would merge 1 commit")
            terminal.type("y")
            terminal.see("Waiting for another merge.")
        terminal.see("sleep 600", "│ [b]testing")
        terminal.type("x")
        terminal.see("was interrupted")
    assert head(shop.root) == before


def start_init(terminal):
    terminal.see("This looks like a Make project")
    terminal.type("\x0e")
    terminal.see("Set this project up?")
    terminal.type("y")


@pytest.mark.parametrize("how", ["leave", "hang up"])
def test_a_small_screen_shows_a_checks_newest_line_and_the_check_ends_with_the_workstation(claws, how):
    commit(claws.workspace, {"Makefile": "test:\n\t@seq -f %079g 30; echo newest; sleep 600\n"})
    with Terminal(claws.command, claws.workspace, (80, 24)) as terminal:
        start_init(terminal)
        terminal.see("newest")
        started = [child.pid for child in psutil.Process(terminal.process.pid).children(recursive=True)]
        assert started
        if how == "leave":
            terminal.type("\x1b")
            wait_for(lambda: "newest" not in terminal.text)
            terminal.type("\x11")
            terminal.process.wait(PATIENCE)
        terminal.hang_up()
    wait_for(lambda: not any(map(is_running, started)))
    assert not (claws.workspace / ".thclaws/settings.json").exists()


def test_a_failed_init_shows_its_verdict_above_a_long_output(claws):
    commit(claws.workspace, {"Makefile": "test:\n\tseq 200; false\n"})
    with Terminal(claws.command, claws.workspace, (80, 24)) as terminal:
        start_init(terminal)
        terminal.see("The check `make test` failed")
