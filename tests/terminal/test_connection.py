"""The workstation in a real terminal, as it is over ssh."""

import re
import time

import pytest

from claws_tui.agent.core.output_log import OutputLog
from claws_tui.state import agents
from tests.attach.test_logs_and_attach import HOSTILE
from tests.harness import use, wait_for
from tests.terminal.pty import Terminal


def workstation(claws):
    return Terminal(claws.command, claws.workspace, (120, 36))


@pytest.mark.cold
def test_a_hangup_leaves_the_team_at_work_and_claws_picks_it_up(claws, model):
    model.script(
        "lead", use("Bash", command="echo begun; until [ -e go ]; do sleep 0.1; done"), "Finished while you were away."
    )
    with workstation(claws) as first:
        first.see("to lead")
        first.type("Wait for the file.\r")
        first.see("  begun")
        pid = claws.agent("lead").pid
        first.hang_up()
    (claws.workspace / "go").touch()
    model.request("lead", 2)
    with workstation(claws) as second:
        second.see("Wait for the file.", "Finished while you were away.")
    assert claws.agent("lead").pid == pid


def test_two_workstations_show_one_team_and_send_nothing_while_it_is_idle(claws, model):
    model.script("alice", "First answer.", "Second answer.")
    claws("spawn", "alice")
    with workstation(claws) as one, workstation(claws) as other:
        for terminal, answer in ((one, "First answer."), (other, "Second answer.")):
            terminal.see("to lead", "alice")
            terminal.type("@alice Are you there?\r")
            one.see(answer)
            other.see(answer)
        OutputLog(claws.team.log("alice")).output(f"before{HOSTILE}after [/bold\n".encode())
        one.see("beforeafter [/bold")
        assert not re.search(rb"pwned|cHduZWQ|\x1bP|\xc2\x9b|\x0e", one.received)
        claws.settle()

        def is_silent_for_a_heartbeat():
            before = len(one.received), len(other.received)
            beat = agents.status_file(claws.team, "alice").get().last_heartbeat
            until = time.monotonic() + 3
            while before == (len(one.received), len(other.received)):
                if time.monotonic() > until and agents.status_file(claws.team, "alice").get().last_heartbeat > beat:
                    time.sleep(0.3)
                    return before == (len(one.received), len(other.received))
                time.sleep(0.05)
            return False

        wait_for(is_silent_for_a_heartbeat)
        one.hang_up()
        other.type("@alice And now?\r")
        model.heard("alice", "And now?")
