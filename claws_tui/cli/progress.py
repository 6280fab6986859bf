"""Lets the user follow, and cancel, a command that runs a check or waits for one."""

import signal
import sys

from claws_tui.cli.invocation import Invocation
from claws_tui.team.execution.commands import Progress
from claws_tui.text import plain


def terminal_progress(cli: Invocation) -> Progress:
    """Returns a `Progress` that prints to standard error, and makes a hang-up or a kill act as Ctrl+C does."""
    # Otherwise a dropped connection would leave the check running.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)

    def show_wait(what: str | None) -> None:
        if what:
            cli.warn(f"Waiting for {what}. Ctrl+C cancels.")

    return Progress(on_output=_show_output if sys.stderr.isatty() else None, on_wait=show_wait)


def _show_output(chunk: bytes) -> None:
    print(plain(chunk.decode("utf-8", "replace")), end="", file=sys.stderr, flush=True)
