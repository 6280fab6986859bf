"""`claws attach` with no terminal: each line of standard input is typed, and the log goes to standard output."""

import contextlib
import sys
import threading

from claws_tui.console import commands
from claws_tui.console.console import Console, pasted
from claws_tui.console.following import EARLIER_LINES, print_log
from claws_tui.team.view import TeamView
from claws_tui.terminal.tail import Tail


def attach_to_pipes(view: TeamView, name: str) -> bool:
    """Until the input ends. False if a line was refused."""
    stop, console, all_done = threading.Event(), Console(view, name), True
    printer = threading.Thread(target=_print, args=(Tail(view.log(name), EARLIER_LINES), stop))
    printer.start()
    try:
        for typed in sys.stdin.buffer:
            if not (line := pasted(typed.decode("utf-8-sig", "replace")).rstrip("\n")).strip():
                continue
            outcome = console.submit(line)
            if outcome.action == "leave":
                break
            if outcome.action == "tmux":
                outcome = console.submit("/team list")
            console.turn_to(outcome)
            if text := commands.help_text() if outcome.action == "help" else outcome.text:
                print(text, file=sys.stderr if outcome.is_error else sys.stdout, flush=True)
            all_done = all_done and not outcome.is_error
    finally:
        stop.set()
        printer.join()
    return all_done


def _print(tail: Tail, stop: threading.Event) -> None:
    # Whoever was reading has had enough, but the lines that are typed still count.
    with contextlib.suppress(BrokenPipeError):
        print_log(tail, stop)
