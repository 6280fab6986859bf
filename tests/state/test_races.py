import json
import subprocess
import sys

import pytest

from claws_tui.config.team_files import MemberSpec
from claws_tui.state import inbox, tasks
from claws_tui.team.lifecycle import spawning
from claws_tui.team.tasks.task_queue import create

pytestmark = pytest.mark.slow

PRELUDE = """
import sys
from pathlib import Path
from claws_tui.errors import ClawsError
from claws_tui.state.folder import team_in
from claws_tui.team.core import mail
from claws_tui.team.tasks import claiming, task_queue
team, me = team_in(Path(sys.argv[1])), sys.argv[2]
print("ready", flush=True)
sys.stdin.read()
"""
NAMES = [f"w{number}" for number in range(8)]


def race(team, code):
    for name in NAMES:
        spawning.add_to_roster(team, "user", MemberSpec(name))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", PRELUDE + code, team.workspace, name], **pipes) for name in NAMES]
    for racer in racers:
        assert racer.stdout.readline() == "ready\n"
    for racer in racers:
        racer.stdin.close()
    return racers


def test_eight_senders_lose_and_repeat_nothing_while_the_recipient_reads(team):
    racers = race(team, "for number in range(200): mail.send(team, me, 'alice', str(number))")
    received, running = [], True
    while running:
        running = any(racer.poll() is None for racer in racers)
        received += (batch := inbox.unread(team, "alice"))
        inbox.mark_read(team, "alice", [message.id for message in batch])

    for name in NAMES:
        assert [int(message.text) for message in received if message.sender == name] == list(range(200))
    assert len(inbox.history(team, "alice")) == 1600
    assert json.loads((team.path / "inboxes/alice.json").read_text()) == []


def test_eight_claimants_give_one_owner_and_eight_creators_distinct_ids(team):
    create(team, "user", "The prize")
    code = """
try:
    claiming.claim(team, me, "1")
    print("won", me)
except ClawsError:
    pass
for _ in range(10):
    task_queue.create(team, me, "more")
"""
    said = "".join(racer.stdout.read() for racer in race(team, code))
    assert said == f"won {tasks.task_file(team, '1').get().owner}\n"
    assert tasks.task_ids(team) == [str(number) for number in range(1, 82)]
