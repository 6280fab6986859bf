"""The first run's offer, and cancelling a check, in a real terminal."""

import json

from claws_tui.repo import locks
from claws_tui.state import atomic_io
from tests.project import samples
from tests.team.shop import head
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
