"""The dialog that shuts the team down."""

import pytest

from claws_tui.state.control_messages import Kind
from claws_tui.team.core import mail
from tests.ui.stage import workstation

pytestmark = pytest.mark.anyio


async def test_in_a_large_team_those_that_declined_are_in_view(stage, noon):
    *others, last = (f"w{number}" for number in range(2, 32))
    stage.create(*others, last)
    for name in others:
        stage.end(name)
    # The answer is there first, since the wait for it is short. With the clock stopped, it counts as new.
    mail.send_control(stage.team, last, "user", Kind.SHUTDOWN_REJECTED, reason="a turn is running")
    stage.read_mail("user")
    async with workstation(stage.team, (80, 24)) as desk:
        await desk.press("escape", "S", "y")
        await desk.see("Those that declined keep running", "a turn is running")
