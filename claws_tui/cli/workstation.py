"""`claws` with no command."""

import sys

from claws_tui.cli.invocation import Invocation
from claws_tui.errors import ClawsError


def open_workstation(cli: Invocation) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ClawsError('The workstation needs a terminal. Without one, use `claws run "GOAL"`.')
    return 0
