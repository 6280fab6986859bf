"""Isolation, authorship, dependencies and typed causes, on a real repository with no agent process."""

import json
import os

import pytest

from claws_tui import diagnostics
from claws_tui.config.team_files import MemberSpec
from claws_tui.errors import ClawsError
from claws_tui.state import events, inbox, locations, task_index
from claws_tui.state.events import EventKind
from claws_tui.state.inbox import NoticeKind
from claws_tui.state.roster import PauseCause, info_file
from claws_tui.team.lifecycle import pausing, spawning
from claws_tui.team.status.overview import StopCause, overview
from claws_tui.team.tasks import claiming, task_queue
from claws_tui.tools import gate, registry
from claws_tui.tools.base import Call
from tests.team.shop import write


def test_an_explicit_shared_tree_outranks_a_definition(shop):
    for name in ("carol", "dave"):
        write(shop.root, {f".claude/agents/{name}.md": "---\nisolation: worktree\n---\nHi"})
    spawning.add_to_roster(shop.team, "user", MemberSpec("carol", isolation="shared"))
    spawning.add_to_roster(shop.team, "user", MemberSpec("dave"))

    assert shop.hire("carol", isolation=None) == shop.root
    assert shop.hire("carol", isolation=None) == shop.root
    assert shop.hire("dave", isolation=None) == shop.team.worktree("dave")
    assert shop.hire("carol", isolation="worktree") == shop.team.worktree("carol")
    assert shop.hire("carol", isolation=None) == shop.team.worktree("carol")


def test_the_user_is_told_once_for_a_task_that_authorship_was_not_recorded(shop):
    shop.hire("bob", isolation="shared")
    shop.start("bob", shop.task("bob"))
    locations.git_folder(shop.team).write_text("a file in place of the folder")

    shop.edit("bob", shop.root, {"a.txt": "a\n", "b.txt": "b\n"})

    (notice,) = inbox.unread(shop.team, "user")
    assert notice.notice_kind is NoticeKind.AUTHORSHIP_LOST and "bob changed" in notice.text
    (log,) = diagnostics.log_folder().glob(f"*-{os.getpid()}.log")
    assert "a.txt" in log.read_text() and "b.txt" in log.read_text()


def test_asking_for_the_next_task_sends_nothing_and_looking_for_it_tells_the_lead(shop):
    shop.hire("alice")
    shop.hire("bob", isolation="shared")
    shop.task("bob", after=[shop.do("alice", {"a.txt": "a\n"})])

    assert claiming.next_task(task_index.read(shop.team), "bob") is None
    assert shop.mail("lead") == []
    assert claiming.look_for_task(task_index.read(shop.team), "bob") is None
    assert [each.notice_kind for each in inbox.unread(shop.team, "lead")] == [NoticeKind.AWAITS_MERGE]


def test_a_cycle_is_named_from_the_task_that_would_close_it(shop):
    first = shop.task()
    third = shop.task(after=[shop.task(after=[first])])
    with pytest.raises(ClawsError, match="cycle: #1 → #3 → #2 → #1"):
        task_queue.update(shop.team, "user", first, blocked_by=[third])


def test_an_event_gives_its_task_but_not_the_tasks_text(shop):
    shop.task("alice", subject="Rotate the key")
    (event,) = (each for each in events.recent(shop.team) if each.kind == EventKind.TASK_CREATED)
    assert event.data == {"task": "1", "agent": "alice"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("paused by hand", PauseCause.BY_HAND),
        ("$5.01 of the $5.00 budget is spent", PauseCause.BUDGET),
        ("the lead failed", PauseCause.LEAD_FAILED),
        ("lunch", PauseCause.OTHER),
    ],
)
def test_a_pause_from_version_1_is_given_its_cause(team, text, cause):
    info_file(team).path.write_text(json.dumps({"paused": text}))
    assert overview(team).pause_cause is cause


def test_the_overview_gives_causes_that_do_not_depend_on_the_wording(team):
    assert overview(team).pause_cause is None
    pausing.pause(team, "user", "any words", PauseCause.BUDGET)
    assert overview(team).pause_cause is PauseCause.BUDGET
    assert {agent.stop_cause for agent in overview(team).agents} == {StopCause.NOT_STARTED}


def test_a_short_list_of_tasks_has_their_whole_descriptions_and_a_long_one_is_cut(team):
    def listed():
        tool = next(each for each in registry.BUILT_IN if each.name == "TeamTaskList")
        return gate.call_tool(tool, Call(team, "lead", "id"), {}).text

    description = " ".join(f"step{number}" for number in range(1000))
    task_queue.create(team, "lead", "Cart", description)
    assert description in listed()
    for subject in ("Orders", "Totals"):
        task_queue.create(team, "lead", subject, description)
    assert description not in listed()
