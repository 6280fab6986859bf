import json

import pytest

from claws_tui.state import events, inbox, repair, task_index
from claws_tui.state.roster import roster_file
from claws_tui.team.core import mail
from claws_tui.team.status.overview import overview
from claws_tui.team.tasks import claiming, task_queue


def tear(path, keep):
    data = path.read_bytes()
    path.write_bytes(torn := data[: data.index(keep) + len(keep)])
    return torn


def test_a_torn_inbox_keeps_its_whole_messages_and_is_reported(team, claws):
    for text in ("first", "second", "third"):
        mail.send(team, "user", "alice", text)
    torn = tear(team.path / "inboxes/alice.json", b'"thi')

    assert "inboxes/alice.json damaged" in claws("send", "alice", "fourth").stderr
    assert [message.text for message in inbox.unread(team, "alice")] == ["first", "second", "fourth"]
    assert [path.read_bytes() for path in repair.damaged_files(team)] == [torn]
    assert events.recent(team)[-1].kind == "state.damaged"


def test_a_torn_task_and_roster_keep_what_is_whole(team):
    task_queue.create(team, "user", "Keep this subject", "and lose this")
    tear(team.path / "tasks/1.json", b"and lo")
    tear(team.path / "config.json", b'"bob"')

    assert claiming.claim(team, "alice", "1").subject == "Keep this subject"
    assert (roster_file(team).get().name, roster_file(team).get().names) == ("shop", ["alice", "bob"])
    assert not [path for path in repair.damaged_files(team) if path.suffix == ".json"]


@pytest.mark.parametrize(
    "junk",
    [
        b"",
        b"\xff\xfe\x00",
        b"null",
        b"[1]",
        b'{"id": [], "members": 3, "state": 7}',
        pytest.param(b"[" * 5000, id="deep"),
    ],
)
def test_no_damaged_file_stops_anything(team, junk):
    task_queue.create(team, "user", "One", owner="alice")
    mail.send(team, "user", "alice", "hello")
    for path in team.path.rglob("*.json"):
        if path.name != "config.json":
            path.write_bytes(junk)

    assert task_queue.create(team, "user", "Two").id == "2"
    assert claiming.claim(team, "bob", "2").owner == "bob"
    mail.send(team, "user", "alice", "again")
    assert inbox.unread(team, "alice")[-1].text == "again"
    assert overview(team).in_progress == 1


@pytest.mark.parametrize("content", ["", "junk", "1", None])
def test_ids_are_not_reused_whatever_becomes_of_the_counter(team, content):
    for _ in range(3):
        last = task_queue.create(team, "user", "s")
    task_queue.delete(team, "user", last.id)
    counter = team.path / "tasks/_hwm"
    counter.unlink() if content is None else counter.write_text(content)
    assert task_queue.create(team, "user", "s").id == "4" == counter.read_text()


def test_tasks_that_another_program_writes_are_seen(team):
    task_queue.create(team, "user", "Ours")
    record = {"id": "2", "subject": "Theirs", "description": "", "status": "pending", "blocked_by": ["1"], "x": 1}
    (team.path / "tasks/2.json").write_text(json.dumps(record))
    assert task_index.read(team).pending == 2

    first = team.path / "tasks/1.json"
    first.write_text(first.read_text().replace("pending", "completed"))
    task_index.forget_if_edited(team)
    assert list(task_index.read(team).ready) == ["2"]
    claiming.claim(team, "alice", "2")
    assert json.loads((team.path / "tasks/2.json").read_text())["x"] == 1

    for number, written in (("3", "1"), ("4", "T-4")):
        (team.path / f"tasks/{number}.json").write_text(json.dumps(record | {"id": written}))
    assert task_index.read(team).ready_for("bob") == ["3", "4"]
