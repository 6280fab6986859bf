"""Commands that show one agent: `logs`, `attach` and `tmux`."""

import argparse
import json
import sys
import threading
from typing import TYPE_CHECKING

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import ASK_THE_USER, arg, command

if TYPE_CHECKING:
    from claws_tui.terminal.tail import Tail

FOLLOWED_LINES = 1000
_NAME = arg("name", metavar="NAME", help="the lead, a teammate, or a sub-agent's number, run id or task name")


def _line_count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def _agent(cli: Invocation) -> str:
    from claws_tui.console.addressing import find_agent
    from claws_tui.team.status.team_view import OwnTeam

    return find_agent(OwnTeam(cli.team), cli.args.name)


@command(
    "logs",
    "Print an agent's log",
    _NAME,
    arg("-f", "--follow", action="store_true", help="go on printing as it grows"),
    arg(
        "-n", "--lines", type=_line_count, metavar="N", help=f"only the last N; with -f, {FOLLOWED_LINES} unless given"
    ),
)
def logs(cli: Invocation) -> None:
    from claws_tui.attach.log_follower import print_log
    from claws_tui.terminal.pages import size_of
    from claws_tui.terminal.tail import Tail

    name = _agent(cli)
    follow = cli.args.follow
    last = cli.args.lines
    tail = Tail(cli.team.log(name), FOLLOWED_LINES if follow and last is None else last)
    if cli.given("json"):
        if follow:
            _follow_as_json(tail)
        else:
            _print_as_json(name, tail)
        return
    if not size_of(tail.path):
        cli.warn(f"{name} has written nothing yet.")
    print_log(tail, threading.Event() if follow else None)


def _print_as_json(name: str, tail: "Tail") -> None:
    """Prints the log as one JSON document, a line at a time, since a log can be larger than memory."""
    sys.stdout.write(json.dumps({"name": name, "path": str(tail.path), "lines": []}).removesuffix("]}"))
    separator = ""
    for line in tail.rest():
        sys.stdout.write(f"{separator}\n  {json.dumps(line.text)}")
        separator = ","
    print("\n]}")


def _follow_as_json(tail: "Tail") -> None:
    from claws_tui.attach.log_follower import changes

    for _ in changes(tail.path.parent, threading.Event()):
        sys.stdout.writelines(json.dumps({"line": line.text}) + "\n" for line in tail.finished())
        sys.stdout.flush()


@command("attach", "Follow one agent and type to it, in a plain scrolling terminal", _NAME, instead=ASK_THE_USER)
def attach(cli: Invocation) -> int:
    from claws_tui.team.core.settings import store_options
    from claws_tui.team.status.team_view import OwnTeam

    view = OwnTeam(cli.team)
    name = _agent(cli)
    if cli.options:
        store_options(cli.team, cli.options)
    if sys.stdin.isatty() and sys.stdout.isatty():
        from claws_tui.attach.app import attach

        attach(view, name)
        return 0
    from claws_tui.attach.pipe_mode import attach_to_pipes

    return 0 if attach_to_pipes(view, name) else 1


@command("tmux", "Open a tmux pane for each agent, tiled", instead=ASK_THE_USER)
def open_tmux(cli: Invocation) -> None:
    from claws_tui.team.lifecycle import tmux

    words = tmux.open_view(cli.team)
    panes = [{"name": each.agent, "pane": each.id, "session": each.session} for each in tmux.panes(cli.team)]
    cli.done(words, panes=panes)
