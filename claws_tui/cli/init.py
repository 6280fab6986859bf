"""`claws init`."""

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import ASK_THE_USER, command, switch
from claws_tui.config.names import USER


@command(
    "init",
    "Find how this project is installed and tested, try that, and save it as the project's settings",
    switch("--dry-run", "only show what is found; run nothing and save nothing"),
    instead=ASK_THE_USER,
)
def init(cli: Invocation) -> int:
    from claws_tui.cli.progress import terminal_progress
    from claws_tui.team.checks import init

    proposal = init.propose(cli.team)
    if not cli.args.dry_run:
        proposal = init.try_and_save(cli.team, USER, proposal, terminal_progress(cli))
    cli.report(proposal.to_json(), str(proposal))
    return int(proposal.tried is not None and not proposal.tried.ok)
