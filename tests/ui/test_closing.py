"""A screen may be closed, or the workstation may end, before the screen's widgets exist."""

import asyncio

import pytest
from textual.events import Key

from claws_tui.state.questions import Question
from claws_tui.team.core import goals
from claws_tui.ui.dialogs.approvals import Approvals
from claws_tui.ui.dialogs.base import Choice, Option
from claws_tui.ui.dialogs.merge import Merge
from claws_tui.ui.dialogs.new_goal import NewGoalForm
from claws_tui.ui.dialogs.palette import Palette
from claws_tui.ui.dialogs.progress import ProgressDialog
from claws_tui.ui.dialogs.question import QuestionDialog
from claws_tui.ui.dialogs.sent_search import SentSearch
from claws_tui.ui.dialogs.team_forms import spawn_form
from claws_tui.ui.model.operation import Operation
from claws_tui.ui.screens.goals.history import GoalHistory
from claws_tui.ui.screens.goals.logs import GoalLogs
from claws_tui.ui.screens.help import Help
from claws_tui.ui.screens.history import Inbox, Timeline
from claws_tui.ui.screens.review.screen import ReviewScreen
from claws_tui.ui.screens.settings import SettingsScreen
from claws_tui.ui.screens.task_board import Board
from tests.ui.stage import workstation

pytestmark = pytest.mark.anyio

SCREENS = {
    "approvals": lambda app: Approvals(app.snapshot.approvals[0]),
    "board": lambda app: Board(),
    "choice": lambda app: Choice("Teams", [Option(1, "one")]),
    "goals": lambda app: GoalHistory(),
    "help": lambda app: Help(),
    "inbox": lambda app: Inbox(),
    "logs": lambda app: GoalLogs(goals.current(app.team), {"lead": app.team.log("lead")}),
    "merge": lambda app: Merge(),
    "new goal": NewGoalForm,
    "palette": lambda app: Palette(),
    "progress": lambda app: ProgressDialog(Operation("Merging")),
    "question": lambda app: QuestionDialog(Question("1", "qa", "Which?", ("this", "that"), False)),
    "review": lambda app: ReviewScreen(app.team),
    "sent": lambda app: SentSearch(["hello"]),
    "settings": lambda app: SettingsScreen(),
    "spawn": lambda app: spawn_form(app.team, app.snapshot, None),
    "timeline": lambda app: Timeline(),
}


@pytest.mark.parametrize("name", SCREENS)
async def test_a_screen_that_is_closed_as_it_opens_does_no_harm(stage, name):
    stage.at_work()
    async with workstation(stage.team) as desk:
        app = desk.app
        for turns_of_the_event_loop in (0, 1, 2, 4, 8, 16):
            app.push_screen(SCREENS[name](app))
            for _ in range(turns_of_the_event_loop):
                await asyncio.sleep(0)
            await app.pop_screen()
            assert not app.return_code
        # The workstation ends while this one opens.
        app.push_screen(SCREENS[name](app))
    assert not app.return_code


async def test_keys_that_still_wait_when_the_workstation_ends_are_dropped(stage):
    async with workstation(stage.create().team) as desk:
        for _ in range(500):
            desk.app.post_message(Key("x", "x"))
    assert not desk.app.return_code
