"""A bug in the workstation is logged, and shown as a bug with the log's path."""

import pytest

from claws_tui import diagnostics
from claws_tui.ui.handlers.table import HANDLERS
from claws_tui.ui.model.snapshot import SnapshotReader
from tests.ui.stage import workstation

pytestmark = pytest.mark.anyio


def broken(*_):
    raise KeyError("oops")


def assert_reported_once(shown):
    (log,) = diagnostics.log_folder().glob("*.log")
    assert "This is a bug in claws (KeyError: 'oops')" in shown
    assert str(log) in shown
    assert log.read_text().count("in broken") == 1


async def test_a_bug_in_a_handler_does_not_end_the_app(stage, monkeypatch):
    monkeypatch.setitem(HANDLERS, "view.board", broken)
    async with workstation(stage.create().team) as desk:
        await desk.press("escape", "b", "e")
        await desk.see("oops", "Timeline")
        assert_reported_once(desk.toasts[0])


async def test_a_bug_in_an_operation(stage):
    async with workstation(stage.create().team) as desk:
        desk.app.mutate(broken)
        await desk.see("oops")
        assert_reported_once(desk.toasts[0])


async def test_a_bug_in_the_watcher_is_reported_once_however_often_it_recurs(stage, monkeypatch):
    tries = []
    async with workstation(stage.create().team) as desk:
        monkeypatch.setattr(SnapshotReader, "new_events", lambda reader: broken(tries.append(1)))
        desk.app.reload_team()
        await desk.until(lambda: len(tries) >= 3)
        assert len(desk.toasts) == 1
        assert_reported_once(desk.toasts[0])


@pytest.mark.parametrize("place", ["callback", "worker"])
async def test_a_bug_that_ends_the_app(stage, capsys, place):
    with pytest.raises(Exception, match="oops"):
        async with workstation(stage.create().team) as desk:
            if place == "worker":
                desk.app.run_worker(broken, thread=True)
            else:
                desk.app.main.call_later(broken)
            await desk.until(lambda: desk.app.return_code)
    printed = capsys.readouterr().err
    assert_reported_once(printed)
    assert "locals" not in printed
    assert desk.app.return_code == 1
