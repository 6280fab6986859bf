"""A pane's folds, in the whole workstation."""

import pytest

from claws_tui.state.log_events import Outcome
from tests.terminal.samples import call
from tests.ui.stage import settings, workstation

pytestmark = pytest.mark.anyio


async def test_a_call_folds_when_it_ends_although_nothing_more_is_printed(stage):
    log = stage.create().log("lead")
    logged = log.tool("Bash make")
    log.output(b"compiling\n")
    async with workstation(stage.team) as desk:
        await desk.see("● Bash make", "compiling")
        await desk.press("escape")
        await desk.still()
        log.end_call(logged, Outcome.OK)
        await desk.see("✓ Bash make · 1 line")
        await desk.press("o")
        await desk.see("compiling")


async def test_the_fold_key_gives_way_to_one_that_the_user_has_remapped(stage):
    settings(keys={"view.board": "o"})
    call(stage.create().log("lead"), "Bash make", "compiling\n")
    async with workstation(stage.team) as desk:
        await desk.press("escape", "o")
        assert type(desk.app.screen).__name__ == "Board" and not desk.app.setting_problems


async def test_a_paused_pane_names_the_key_that_unfolds(stage):
    log = stage.create().log("lead")
    for number in range(40):
        call(log, f"Bash make {number}", "compiling\n")
    async with workstation(stage.team) as desk:
        await desk.see("Bash make 39")
        await desk.press("escape", "pageup")
        await desk.see("paused", "o unfolds")
