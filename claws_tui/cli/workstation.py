"""`claws` with no command."""

import gc
import os
import signal
import sys
from typing import TYPE_CHECKING

from claws_tui import diagnostics
from claws_tui.cli.invocation import Invocation
from claws_tui.errors import ClawsError

if TYPE_CHECKING:
    from claws_tui.team.core.settings import Options
    from claws_tui.team.status.team_view import TeamView


def open_workstation(cli: Invocation) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ClawsError('The workstation needs a terminal. Without one, use `claws run "GOAL"`.')
    return show(cli.view, cli.options)


def show(view: "TeamView", options: "Options | None" = None) -> int:
    """Runs the workstation until the user leaves or the terminal hangs up. Neither stops the team."""
    diagnostics.name_process("workstation")
    # Start-up makes nothing to collect. The app switches the collector on again after its first frame.
    gc.disable()
    from claws_tui.ui.app.workstation import Workstation
    from claws_tui.ui.context import DEMO

    app = Workstation(view, options)

    def end(number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            _detach_from_terminal()
        app.hang_up()

    before = {number: signal.signal(number, end) for number in (signal.SIGHUP, signal.SIGTERM)}
    try:
        outcome = app.run()
    finally:
        gc.enable()
        for number, handler in before.items():
            signal.signal(number, handler)
    if outcome == DEMO:
        from claws_tui.team.core.supervision import python_command

        command = python_command("claws_tui", "demo")
        os.execv(command[0], command)
    if outcome:
        print(outcome)
    return app.return_code or 0


def _detach_from_terminal() -> None:
    """Sends output to the null device. Writes to a terminal that has hung up fail, and would spoil the app's exit."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
