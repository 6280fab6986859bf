import json
import re

import pytest

from claws_tui.agent.core.output_log import OutputLog
from claws_tui.cli.main import run
from claws_tui.state import agents, inbox
from claws_tui.state.roster import roster_file
from claws_tui.team.core import mail
from claws_tui.team.tasks import task_queue
from tests.harness import Claws, use, wait_for
from tests.terminal.pty import Terminal

# Each would do something to a terminal: set its title or clipboard, make it answer, switch its screen or its font.
HOSTILE = "\x1b]0;pwned\x07\x1b]52;c;cHduZWQ=\x1b\\\x1b[6n\x1b[?1049h\x1bP+q\x1b\\\x1b(0\x9b\x0e\x07\u202e"
OBEYED = re.compile("\x1b[]P(]|\x1b\\[(6n|\\?1049h)|[\x80-\x9f\x0e\x07\u202e]")


@pytest.fixture
def here(team, capsys):
    def claws(*arguments, status=0):
        assert run(["-C", str(team.workspace), *arguments]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return claws


def test_logs_prints_all_of_it_or_its_end(team, here):
    assert here("logs", "alice") == ""
    lines = [f"line {number}" for number in range(3000)]
    team.log("alice").write_text("".join(f"\x1b[32m{line}\x1b[0m\n" for line in lines) + " 5%\r99%")
    assert here("logs", "alice").splitlines() == [*lines, "99%"]
    assert here("logs", "alice", "-n", "1200").splitlines() == [*lines[-1199:], "99%"]
    assert json.loads(here("logs", "alice", "-n", "2", "--json"))["lines"] == ["line 2999", "99%"]
    assert json.loads(here("logs", "bob", "--json"))["lines"] == []
    assert "lead, alice, bob" in here("logs", "../alice", status=1)
    assert "whole number" in here("logs", "alice", "-n", "-1", status=2)


def test_a_long_line_is_printed_as_one(team, here):
    team.log("alice").write_text(long := "日本語 word " * 5000 + "\n")
    assert here("logs", "alice") == long


def test_no_command_passes_a_control_sequence_on(team, here):
    team.log("alice").write_text(f"before{HOSTILE}after\n")
    roster_file(team).update(name=f"before{HOSTILE}after")
    agents.desired_state_file(team, "alice").update(wanted=agents.Target.FAILED, reason=HOSTILE)
    mail.send(team, "bob", "alice", f"before{HOSTILE}after")
    task_queue.create(team, "user", f"before{HOSTILE}after", "")
    for command in (["logs", "alice"], ["status"], ["inbox"], ["task", "list"]):
        for printed in (here(*command), here(*command, "--json")):
            assert re.search("before.*after", printed)
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", printed)


def test_logs_follows_a_log_that_does_not_exist_yet(team):
    with Terminal([*Claws.command, "logs", "lead", "-f"], team.workspace) as terminal:
        terminal.see("lead has written nothing yet")
        log = OutputLog(team.log("lead"))
        log.words("half a li")
        terminal.see("half a li")
        log.words("ne\n")
        log.output(f"before{HOSTILE}after\n".encode())
        terminal.see("half a line\n  beforeafter")
        assert b"\x1b[32mhalf" in terminal.received
        assert not OBEYED.search(terminal.received.decode())
        terminal.type("\x03")
        assert terminal.process.wait() == 130
        assert "Traceback" not in terminal.text


def test_attach_takes_lines_from_a_pipe(team):
    team.log("alice").write_text("earlier\n")
    done = Claws(team.workspace)("attach", "alice", input="one\n\n/nonsense\n@bob\ntwo\n/quit\nthree\n", status=1)
    assert "earlier" in done.stdout
    assert "no command /nonsense" in done.stderr
    assert [(message.to, message.text) for message in inbox.history(team)] == [("alice", "one"), ("bob", "two")]


def test_attach_is_a_repl_on_a_running_agent(claws, model):
    (claws.workspace / "hostile").write_text(f"before{HOSTILE}after\n")
    claws.settings(permissions="ask")
    model.script(
        "alice",
        [use("Bash", command="cat hostile; touch made"), use("SendMessage", to="user", text="For\x1b[6n\x9b you")],
        "All **done**." + " Wrapped" * 12,
        use("Bash", command="echo started; sleep 600"),
    )
    claws("spawn", "alice")
    with Terminal([*claws.command, "attach", "alice"], claws.workspace, (100, 50)) as terminal:
        terminal.see("alice · idle", "to alice ❯")
        terminal.type("read hos\t")
        terminal.see("❯ read hostile")
        terminal.type("\\\r\x1b[200~pasted\rlines\x1b[201~\r")
        model.heard("alice", "read hostile \npasted\nlines")
        terminal.see("Allow Bash?\ncat hostile; touch made", "alice · needs you · /approve, /approve always or /deny")
        terminal.type("/approve\r")
        terminal.see("  beforeafter", "All done." + " Wrapped" * 11 + "\nWrapped\n", "alice to you: For you")
        assert not OBEYED.search(terminal.received.decode())

        terminal.type("/mode auto\rgo on\r")
        terminal.see("\n  started")
        terminal.type("a draft\x03/tols\r")
        terminal.see("Did you mean /tools?", "❯ /tols")
        assert claws.agent("alice").state == "working"
        terminal.type("\x03\x03")
        wait_for(lambda: claws.agent("alice").state != "working")
        terminal.type("\x1b[A\x1b[A")
        terminal.see("❯ a draft")
        terminal.type("\x03@lead\r")
        terminal.see("── lead ──", "to lead ❯")
        terminal.type("\x04")
        assert terminal.process.wait() == 0
    assert claws.agent("alice").running
