"""The early warning."""

from claws_tui.state import control_messages, inbox
from claws_tui.team.checkouts import branches, edit_tracking
from claws_tui.team.status.overview import overview
from tests.harness import git
from tests.team.shop import LINES, commit, state_of, write


def warnings(shop):
    return {agent.name: list(agent.warnings) for agent in overview(shop.team).agents if agent.warnings}


def test_an_overlap_then_a_conflict_are_each_told_once_and_end_when_they_do(shop):
    alice, bob = shop.hire("alice"), shop.hire("bob")
    shop.edit("alice", alice, {"app.txt": "top\n" + LINES, "a.txt": "a\n"})
    shop.edit("bob", bob, {"b.txt": "b\n"})
    assert warnings(shop) == {}

    for ending in ("bottom\n", "the very bottom\n"):
        shop.edit("bob", bob, {"app.txt": LINES + ending})
    assert warnings(shop) == {"alice": ["overlaps with bob in app.txt"], "bob": ["overlaps with alice in app.txt"]}
    assert len(shop.mail("alice")) == len(shop.mail("bob")) == 1

    before = state_of(alice)
    for beginning in ("first\n", "very first\n"):
        shop.edit("bob", bob, {"app.txt": beginning + LINES})
    assert warnings(shop)["alice"] == ["conflicts with bob in app.txt"] and state_of(alice) == before
    assert len(shop.mail("alice")) == len(shop.mail("bob")) == 2 and "would conflict" in shop.mail("alice")[1]

    shop.edit("bob", bob, {"app.txt": LINES})
    assert warnings(shop) == {}


def test_commits_and_commands_count_and_so_does_the_shared_tree(shop):
    alice = shop.hire("alice")
    shop.hire("bob", isolation=None)
    commit(alice, {"new.txt": "alice's\n"})
    edit_tracking.after_tool(shop.team, "alice", None, "git commit")
    shop.edit("bob", shop.root, {"new.txt": "bob's\n"})
    assert warnings(shop)["bob"] == ["conflicts with alice in new.txt"]


def test_code_that_was_handed_over_or_merged_is_no_overlap(shop):
    alice, bob = shop.hire("alice"), shop.hire("bob")
    shop.start("alice", first := shop.task("alice"))
    shop.edit("alice", alice, {"a.txt": "a\n"})
    shop.complete("alice", first)
    shop.start("bob", second := shop.task("bob", after=[first]))
    shop.edit("bob", bob, {"a.txt": "built on\n", "app.txt": LINES + "bottom\n"})
    assert warnings(shop) == {}

    shop.edit("alice", alice, {"app.txt": "top\n" + LINES})
    assert warnings(shop)["alice"] == ["overlaps with bob in app.txt"]
    shop.complete("bob", second)
    shop.merge("bob")
    assert warnings(shop) == {}


def test_it_costs_nothing_while_nobody_edits(shop, git_calls):
    alice, bob = shop.hire("alice"), shop.hire("bob")
    shop.edit("alice", alice, {"app.txt": "a\n"}), shop.edit("bob", bob, {"app.txt": "b\n"})
    git_calls.clear()
    assert warnings(shop) and git_calls == []
    write(bob, {"pkg/__pycache__/x.pyc": "from a test run"})
    edit_tracking.before_tool(shop.team, "bob", None, "pytest")
    edit_tracking.after_tool(shop.team, "bob", None, "pytest")
    commands = [next(word for word in call if not word.startswith("-")) for call in git_calls]
    assert commands == ["status", "ls-files", "status"], "it looks before and after, and takes no snapshot"


def test_the_same_edit_is_no_overlap_and_an_overlap_wakes_nobody(shop):
    alice, bob = shop.hire("alice"), shop.hire("bob")
    shop.edit("alice", alice, {"app.txt": "top\n" + LINES})
    shop.edit("bob", bob, {"app.txt": "top\n" + LINES})
    assert warnings(shop) == {} and shop.mail("alice") == []

    shop.edit("bob", bob, {"app.txt": "top\n" + LINES + "bottom\n"})
    (notice,) = inbox.unread(shop.team, "alice")
    assert "both changing: app.txt" in notice.text and not control_messages.wakes_agent(notice)


def test_what_the_user_may_have_saved_during_a_teammates_tests_is_no_overlap(shop):
    alice = shop.hire("alice")
    shop.hire("bob", isolation=None)
    shop.edit("alice", alice, {"app.txt": "alice's\n" + LINES})
    edit_tracking.before_tool(shop.team, "bob", None, "pytest")
    write(shop.root, {"app.txt": "the user's\n" + LINES})
    edit_tracking.after_tool(shop.team, "bob", None, "pytest")
    assert warnings(shop) == {}


def test_a_conflict_in_a_second_file_is_told_too(shop):
    alice, bob = shop.hire("alice"), shop.hire("bob")
    for told, name in enumerate(("a.txt", "b.txt"), 1):
        shop.edit("alice", alice, {name: "alice's\n"})
        shop.edit("bob", bob, {name: "bob's\n"})
        assert len(shop.mail("alice")) == told and name in shop.mail("alice")[-1]


def test_a_merge_made_by_hand_ends_an_overlap(shop):
    alice, bob = shop.hire("alice"), shop.hire("bob")
    shop.start("alice", task := shop.task("alice"))
    shop.edit("alice", alice, {"app.txt": "top\n" + LINES})
    shop.complete("alice", task)
    shop.edit("bob", bob, {"app.txt": LINES + "bottom\n"})
    assert set(warnings(shop)) == {"alice", "bob"}
    git(shop.root, "merge", "--quiet", "team/alice")
    branches.commits_ahead(shop.team)
    assert warnings(shop) == {}
