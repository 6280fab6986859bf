"""The review screen beyond one reading of one branch: other changes, stored comments, and its tools."""

import contextlib
import shlex

import pytest

from claws_tui.errors import ClawsError
from claws_tui.repo.diffs import DiffLine
from claws_tui.state.review_notes import UNCOMMITTED
from claws_tui.team.merge import review, review_comments
from claws_tui.team.merge.review_views import view_of
from claws_tui.team.status import changes
from claws_tui.ui.screens.review import editor
from tests.harness import git
from tests.team.shop import Shop, commit, state_of, write
from tests.team.test_review import go_to, open_review
from tests.ui.stage import settings, workstation

pytestmark = pytest.mark.anyio
LONG = "".join(f"row_{number} = {number}\n" for number in range(1, 61))


@pytest.fixture
def shop(stage, team):
    return Shop(team)


@pytest.fixture
def alice(shop):
    commit(shop.root, {"a.py": LONG})
    return shop.branch("alice", {"a.py": LONG.replace("= 30", "= 'thirty'").replace("= 55", "= 'late'")})


def lines_of(files):
    return [(each.path, line.text) for each in files for hunk in each.hunks for line in hunk.lines if not line.old]


async def test_comments_outlive_the_workstation_and_say_what_became_of_their_lines(shop, alice):
    async with workstation(shop.team) as desk:
        screen = await open_review(desk, shop.team, "alice", "thirty")
        for line, text in (("thirty", "Use a number."), ("late", "And here.")):
            await go_to(desk, screen, line)
            await desk.type(f"c{text}\n")
            await desk.see(f"┃ {text}")
    async with workstation(shop.team, (100, 40)) as desk:
        await open_review(desk, shop.team, "alice", "┃ Use a number.", "2 comments to send")
        await desk.press("s")
        await desk.see("the line has not changed", "Nothing has changed since your last review")
        commit(alice, {"a.py": "# New.\n" + (alice / "a.py").read_text().replace("'thirty'", "3 * 10")})
        await desk.press("r")
        await desk.see("changed since; it was: row_30 = 'thirty'", "the line has not changed", "1 file changed since")
        assert "┃ Use a number." in desk.text.split("row_30 = 3 * 10")[1].splitlines()[1]
        await desk.press("S")
        await desk.see("Only the changes since", "- row_30 = 'thirty'", "a.py:56 is not among the lines shown")
        await desk.press("M")
        await desk.see("Nothing to merge")
        await desk.lose("Use a number.")
    assert len(shop.mail("alice")) == 1


def test_a_comment_follows_its_own_line_among_equal_ones_and_through_a_rename(shop):
    alice = shop.branch("alice", {"a.py": f"pass\n{LONG}pass\n"})
    first = review.review(shop.team, "alice")
    for number in (1, 62):
        comment = review_comments.new_comment(first, "a.py", False, DiffLine(None, number, "pass"))
        review_comments.save(shop.team, "alice", comment, "Why?")
    commit(alice, {"a.py": None, "b.py": f"one\ntwo\n{LONG}pass\n"})
    followed = review_comments.follow(shop.team, review.review(shop.team, "alice"))
    assert [(each.has_changed, each.latest) for each in followed] == [(True, 1), (False, 63)]


def test_since_the_last_review_leaves_out_what_came_from_the_target(shop, alice):
    review_comments.mark_reviewed(shop.team, review.review(shop.team, "alice"))
    commit(shop.root, {"users.txt": "the user's\n"})
    git(alice, "merge", "--quiet", "--no-edit", "main")
    commit(alice, {"new.txt": "new\n"})
    write(alice, {"draft.txt": "draft\n"})
    view = view_of(shop.team, review.review(shop.team, "alice"), since=True)
    assert (lines_of(view.files), lines_of(view.uncommitted)) == ([("new.txt", "new")], [("draft.txt", "draft")])


async def test_both_sides_of_a_conflict_search_and_more_context(shop, alice):
    commit(shop.root, {"a.py": LONG.replace("= 30", "= 'the users'").replace("= 2\n", "= 'no clash'\n")})
    async with workstation(shop.team, (100, 40)) as desk:
        screen = await open_review(desk, shop.team, "alice", "- is what main has, + is what team/alice has")
        await desk.see("- row_30 = 'the users'", "+ row_30 = 'thirty'")
        assert "no clash" not in desk.text and "row_22" not in desk.text
        await go_to(desk, screen, "thirty")
        await desk.type("cKeep theirs.\n")
        await desk.until(lambda: desk.text.count("┃ Keep theirs.") == 2)
        await desk.type("+")
        await desk.see("10 lines of context", "row_22")
        await desk.type("/THIRTY\n")
        await desk.see("/THIRTY: no match")
        await desk.type("/thirty\n")
        await desk.see("/thirty: 1 of 2")
        await desk.type("n")
        await desk.see("/thirty: 2 of 2")
        await desk.press("escape")
        await desk.lose("/thirty")
        assert desk.app.screen is screen


async def test_the_check_runs_on_what_a_merge_would_land(shop, alice):
    settings(verify="cat users.txt; ! grep thirty a.py", bash={"sandbox": "off"})
    commit(shop.root, {"users.txt": "from the target\n"})
    async with workstation(shop.team) as desk:
        await open_review(desk, shop.team, "alice", "Not checked yet")
        await desk.press("C")
        await desk.see("✗ The check", "│ from the target", "│ row_30 = 'thirty'")
        commit(alice, {"a.py": LONG + "done = True\n"})
        await desk.press("r")
        await desk.see("Not checked yet")
        await desk.press("C")
        await desk.see("✓ The check")


async def test_a_failed_check_comes_into_view_from_the_end_of_a_long_diff(shop):
    settings(verify="false")
    shop.branch("alice", {"a.py": LONG})
    async with workstation(shop.team) as desk:
        await open_review(desk, shop.team, "alice", "Not checked yet")
        await desk.press("end")
        await desk.lose("Not checked yet")
        await desk.press("C")
        await desk.until(lambda: "✗ The check" in desk.text)


async def test_the_cursor_stays_on_its_line_when_a_commit_adds_lines_above(shop, alice):
    async with workstation(shop.team) as desk:
        screen = await open_review(desk, shop.team, "alice", "thirty")
        await go_to(desk, screen, "late")
        commit(alice, {"a.py": "# One.\n# Two.\n" + (alice / "a.py").read_text()}, "Explain the rows")
        await desk.press("r")
        await desk.until(lambda: len(screen.review.commits) == 2)
        await desk.still()
        assert "row_55 = 'late'" in [side[0].text for side in screen.diff.current.lines if side]


async def test_the_editor_opens_at_the_line_as_it_is_on_disk(shop, alice, tmp_path, monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.join(["sh", "-c", f'echo "$@" > {tmp_path}/opened', "sh"]))
    write(alice, {"a.py": "# One.\n# Two.\n" + (alice / "a.py").read_text()})
    async with workstation(shop.team) as desk:
        monkeypatch.setattr(desk.app, "suspend", contextlib.nullcontext)
        await go_to(desk, await open_review(desk, shop.team, "alice", "thirty"), "= 30")
        await desk.press("e")
        await desk.until((tmp_path / "opened").exists)
    assert (tmp_path / "opened").read_text() == f"+32 {alice}/a.py\n"
    monkeypatch.setenv("VISUAL", "no-such-editor '")
    with pytest.raises(ClawsError, match="There is no editor"):
        editor.command_for(alice / "a.py", 1)


async def test_the_lone_leads_uncommitted_work_shows_and_takes_comments(stage):
    stage.create()
    write(stage.workspace, {"new.py": "total = 1\n", ".env": "KEY=hunter2\n"})
    before = state_of(stage.workspace)
    async with workstation(stage.team) as desk:
        await open_review(desk, stage.team, None, "Uncommitted on main", "+ total = 1", "may be secret")
        assert "hunter2" not in desk.text
        await desk.type("cName it.\n")
        await desk.see("1 comment to send")
        await desk.press("s")
        await desk.see("Sent 1 review comment on the uncommitted changes")
    assert "new.py:1\n> total = 1\nName it." in Shop(stage.team).mail("lead")[-1]
    assert state_of(stage.workspace) == before


async def test_merging_from_a_change_that_is_no_branch_offers_the_branches(shop, alice):
    write(shop.root, {"new.py": "total = 1\n"})
    async with workstation(shop.team) as desk:
        await open_review(desk, shop.team, UNCOMMITTED, "+ total = 1", "M merge")
        await desk.press("M")
        await desk.see("y merge")
        await desk.press("y")
        await desk.see("u undo", "merged")
    assert "'thirty'" in (shop.root / "a.py").read_text()


async def test_the_goal_so_far_and_finished_goals_are_among_the_changes(stage):
    stage.past_goal()
    assert [each.key for each in changes.list_changes(stage.team)] == ["goal.2", "goal.1"]
    async with workstation(stage.team, (120, 30)) as desk:
        await open_review(desk, stage.team, None, "Goal 1: Add [b]order history", "+ total = 1", "was not merged")
        await desk.type("cToo small.\n")
        await desk.see("┃ Too small.")
        await desk.press("]")
        await desk.see("Goal 2 has changed nothing.")
        await desk.press("]")
        await desk.see("┃ Too small.")
