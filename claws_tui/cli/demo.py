"""`claws demo`."""

import sys

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import ASK_THE_USER, arg, command, switch
from claws_tui.errors import ClawsError

HEADLESS_TIMEOUT_SECONDS = 300


@command(
    "demo",
    "Watch a scripted team build a small project; needs no key",
    switch("--headless", "no screen: print progress, as fast as it will go"),
    arg("--dir", metavar="DIR", help="an empty folder to build it in; a temporary one unless given"),
    instead=ASK_THE_USER,
)
def demo(cli: Invocation) -> int:
    from claws_tui.demo.script import GOAL
    from claws_tui.demo.tour import Tour

    headless = cli.args.headless
    if not headless and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ClawsError("The demo needs a terminal. Without one, use `claws demo --headless`.")
    with Tour(cli.args.dir and cli.path(cli.args.dir), pace=0 if headless else 1, interactive=not headless) as tour:
        if headless:
            from claws_tui.cli.run import drive

            cli.say("This is a demo: the model is a script, and its cost is pretend. All else is real.")
            status = drive(cli, tour.team, GOAL, {}, HEADLESS_TIMEOUT_SECONDS)
        else:
            from claws_tui.cli.workstation import show
            from claws_tui.team.status.team_view import OwnTeam

            tour.start()
            status = show(OwnTeam(tour.team), {})
    cli.say(f"The demo's repository is in {tour.folder}")
    return status
