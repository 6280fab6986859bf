import time

import pytest

from tests.ui.stage import Stage

NOON = 1_780_315_200.0


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def stage(workspace, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")
    # What the screen says must not depend on this machine's sandbox, or on the agents installed on it.
    monkeypatch.setattr("claws_tui.shell.sandbox.available", lambda: "bubblewrap")
    monkeypatch.setattr("claws_tui.config.external_agents.installed", lambda settings: [])
    stage = Stage(workspace)
    yield stage
    stage.power_cut()


@pytest.fixture
def noon():
    """The clock stands still, in UTC."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: NOON)
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield NOON
    time.tzset()
