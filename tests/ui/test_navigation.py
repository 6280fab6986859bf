"""Getting around: the grid, the focus, the lists and other teams."""

import json
import re

import pytest
from textual.events import Key
from textual.geometry import Size

from claws_tui.state import events
from claws_tui.state.events import EventKind
from claws_tui.team.claude_code.view import ClaudeCodeTeam
from claws_tui.team.core import mail
from claws_tui.ui.handlers.table import HANDLERS
from claws_tui.ui.keys.actions import ACTIONS, MAIN_SCOPES
from claws_tui.ui.keys.bindings import key_name
from claws_tui.ui.main_screen.screen import NUMBER_SECONDS
from claws_tui.ui.widgets.pane_grid import MIN_PANE_SIZE, capacity, shape
from tests.harness import ROOT
from tests.ui.stage import Stage, workstation

pytestmark = pytest.mark.anyio


def test_every_default_key_works_in_a_plain_xterm_inside_tmux():
    plain = re.compile(r"ctrl\+[c-z]|shift\+(tab|up|down)|[^+]+")
    others = [(action.id, key) for action in ACTIONS for key in action.keys.split(",") if not plain.fullmatch(key)]
    # These two are extras beside ctrl+j.
    assert others == [("message.new_line", "shift+enter"), ("message.new_line", "alt+enter")]
    main = [key for action in ACTIONS if action.scope in MAIN_SCOPES for key in action.keys.split(",")]
    assert len(main) == len(set(main))


def test_the_manual_has_the_keys_of_the_log_the_box_and_the_review():
    manual = (ROOT / "docs/keys.md").read_text()
    for action in (each for each in ACTIONS if each.scope in ("log", "message", "review")):
        keys = ", ".join(f"`{key_name(key)}`" for key in action.keys.split(","))
        assert re.search(rf"\| {re.escape(keys)} \| .* \| `{action.id}` \|", manual), action


async def test_each_action_of_the_main_screen_has_one_handler(stage):
    async with workstation(stage.team) as desk:
        handled = [*HANDLERS, *desk.app.main.own_handlers]
    assert sorted(handled) == sorted(action.id for action in ACTIONS if action.scope in MAIN_SCOPES)


def test_no_pane_is_too_small_to_read():
    for size in (Size(52, 21), Size(88, 37), Size(158, 47), Size(358, 97)):
        columns, rows = capacity(size)
        for panes in range(1, columns * rows + 1):
            across, down = shape(panes, size)
            assert panes <= across * down < panes + across
            assert size.width // across >= MIN_PANE_SIZE.width and size.height // down >= MIN_PANE_SIZE.height


async def test_sixty_four_agents(stage):
    stage.create(*(f"w{number}" for number in range(2, 65)))
    stage.ask("w40", "git push")
    async with workstation(stage.team, (120, 30)) as desk:
        grid = desk.app.main.grid
        moves = [("escape", "lead"), ("right", "w2"), ("shift+down", "w4"), ("tab", "w5"), ("]", "w7"), ("left", "w6")]
        for key, name in [*moves, ("[", "w61"), ("!", "w40")]:
            await desk.press(key)
            assert grid.current == name and grid.panes[name].has_focus_within and len(grid.panes) <= 6
        await desk.type("23z")
        await desk.see("23 w23", "zoomed")
        await desk.lose("Team")
        await desk.press("escape")
        await desk.still()
        await desk.pilot.click(grid.panes["w20"], offset=(5, 3))
        await desk.until(lambda: desk.app.main.agent.name == "w20")
        for size in ((20, 6), (1, 1), (80, 24)):
            await desk.pilot.resize_terminal(*size)
        await desk.see("20 w20", "Team")
        await desk.press("h")
        await desk.lose("Team")


async def test_filtering_mail_and_the_timeline(stage):
    async with workstation(stage.at_work().team) as desk:
        await desk.press("escape", "i")
        await desk.see("Inbox  6")
        await desk.type("/from:backend\n")
        await desk.see("Inbox  2 of 6")
        await desk.press("enter", "escape", "p")
        await desk.see("Inbox  1 of 6", "queued, not read yet")
        stage.read_mail("frontend")
        await desk.see("read by the model")
        await desk.press("m")
        await desk.see("to backend ❯")
        await desk.press("escape", "e")
        await desk.type("/changelog\n")
        await desk.see("Nothing matches.")
        stage.task("Changelog")
        await desk.see("added task #5: Changelog")


async def test_switching_teams(stage):
    stage.create("backend")
    other = Stage(stage.workspace, "docs").create("writer", name="docs")
    async with workstation(stage.team) as desk:
        await desk.press("escape", "w")
        await desk.see("--team docs")
        await desk.press("down", "enter")
        await desk.see("2 writer")
        await desk.type("@writer Start\n")
        await desk.until(lambda: [each.text for each in desk.app.snapshot.mail] == ["Start"])
        mail.send(other.team, "writer", "user", "Started")
        await desk.see("From writer: Started")
        await desk.lose("backend")
    other.power_cut()


async def test_a_claude_code_team_live(stage, home):
    folder, board = home / ".claude/teams/api", home / ".claude/tasks/api"
    (folder / "inboxes").mkdir(parents=True)
    board.mkdir(parents=True)
    (folder / "config.json").write_text(
        json.dumps({"name": "api", "members": [{"name": "team-lead"}, {"name": "ann"}]})
    )
    async with workstation(ClaudeCodeTeam("api")) as desk:
        await desk.see("Claude Code", "2 ann", "to team-lead ❯")
        message = {"from": "ann", "text": "Schema is in", "timestamp": "2026-06-01T12:00:00.000Z", "read": False}
        (folder / "inboxes/team-lead.json").write_text(json.dumps([message]))
        await desk.until(lambda: desk.text.count("Schema is in") == 3)
        await desk.type("@ann Thanks\n")
        await desk.until(lambda: (folder / "inboxes/ann.json").exists())
        await desk.press("escape", "s", "u", "S")
        assert desk.on_main
        await desk.type("tIndexes\n")
        await desk.see("○ 1 Indexes")
        assert json.loads((board / "1.json").read_text())["subject"] == "Indexes"
        folder.rename(home / "gone")
        await desk.see("stopped")
        assert not any(message.read for message in desk.app.snapshot.mail) and "$?" not in desk.text


async def test_ctrl_q_leaves_from_a_full_screen(stage):
    async with workstation(stage.create().team) as desk:
        await desk.press("escape", "i", "/", "f1", "ctrl+q")
        await desk.see("leave it running")


async def test_the_timeline_opens_on_events_that_carry_data_and_each_entry_starts_at_its_top(stage):
    stage.create()
    for letter in "ab":
        events.record(stage.team, "lead", EventKind.TASK_CLAIMED, f"{letter} " * 3000, task="1")
    async with workstation(stage.team) as desk:
        await desk.press("escape", "e")
        await scroll_then_move(desk, "#entry")


async def test_each_task_on_the_board_starts_at_its_top(stage):
    stage.create()
    for subject in ("Schema", "Orders"):
        stage.task(subject, description="A step.\n" * 100)
    async with workstation(stage.team) as desk:
        await desk.press("escape", "b")
        await scroll_then_move(desk, "#task")


async def scroll_then_move(desk, selector):
    """Scrolls the details of the first row down, goes to the second, and waits for them to be back at the top."""
    frame = desk.app.screen.query_one(selector)
    await desk.until(lambda: frame.max_scroll_y > 5)
    frame.scroll_to(y=5, animate=False)
    await desk.until(lambda: frame.scroll_y == 5)
    await desk.press("down")
    await desk.until(lambda: frame.scroll_y == 0)
    assert frame.max_scroll_y > 5


async def test_help_starts_with_the_keys_of_the_screen_that_it_was_opened_from(stage):
    async with workstation(stage.create().team) as desk:
        await desk.press("escape")
        for key, scope in (("b", "board"), ("e", "history"), (",", "settings")):
            await desk.press(key, "?")
            await desk.see(next(action.id for action in ACTIONS if action.scope == scope))
            await desk.go_back()


@pytest.mark.parametrize(("gap", "pane"), [(0, "w12"), (2 * NUMBER_SECONDS, "w2")])
async def test_digits_make_one_number_by_when_they_were_typed_and_not_by_when_their_turn_came(stage, gap, pane):
    stage.create(*(f"w{number}" for number in range(2, 13)))
    async with workstation(stage.team) as desk:
        await desk.press("escape")
        one, two = Key("1", "1"), Key("2", "2")
        one.time = two.time - gap
        desk.app.post_message(one)
        desk.app.post_message(two)
        await desk.press()
        assert desk.app.main.grid.current == pane
