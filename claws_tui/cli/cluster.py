"""`claws cluster`."""

import argparse

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import ASK_THE_USER, arg, command, switch
from claws_tui.errors import ClawsError


def _slots(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 1000):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to 1000")
    return int(text)


def _warn_if_open(cli: Invocation) -> None:
    from claws_tui.team.cluster import operations

    if opening := operations.open_to_agents(cli.team):
        cli.warn(opening)


@command(
    "cluster certs",
    "Make the certificates for mutual TLS",
    switch("--force", "replace those that exist"),
    instead=ASK_THE_USER,
)
def certs(cli: Invocation) -> None:
    from claws_tui.team.cluster import operations

    folder = operations.make_certificates(cli.team, replace=cli.args.force)
    _warn_if_open(cli)
    cli.done(
        f"Made the certificates in {folder}. A scheduler that you start yourself needs ca.pem and scheduler.pem, "
        "and a worker ca.pem and worker.pem.",
        folder=str(folder),
    )


@command(
    "cluster up",
    "Start a scheduler here and a worker on each host, and send checks to them",
    arg("hosts", nargs="*", metavar="HOST", help="[USER@]HOST[:PORT], reached over ssh; with none, this machine"),
    arg("--slots", type=_slots, metavar="N", help="checks at once on each worker; one for each core unless given"),
    arg("--listen", metavar="HOST[:PORT]", help="the address at which the workers reach this machine"),
    arg("--python", metavar="PATH", help="the hosts' Python that has claws; the same path as here unless given"),
    instead=ASK_THE_USER,
)
def up(cli: Invocation) -> None:
    from claws_tui.team.cluster import operations
    from claws_tui.text import count

    address = operations.up(cli.team, cli.args.hosts, cli.args.listen, cli.args.slots, cli.args.python)
    _warn_if_open(cli)
    workers = count(len(set(cli.args.hosts)) or 1, "worker")
    cli.done(f"The cluster is up at {address}, with {workers}. Checks now run there.", scheduler=address)


@command("cluster down", "Stop what `claws cluster up` started", instead=ASK_THE_USER)
def down(cli: Invocation) -> None:
    from claws_tui.team.cluster import operations

    stopped = operations.down()
    cli.done(
        "The cluster is down." if stopped else "Nothing that `claws cluster up` started is running.", stopped=stopped
    )


@command("cluster status", "Show the workers, their slots, the queue and mismatched versions", instead=ASK_THE_USER)
def status(cli: Invocation) -> None:
    import msgspec

    from claws_tui.cluster import link
    from claws_tui.team.checkouts import users_project
    from claws_tui.team.core.settings import settings_for
    from claws_tui.team.doctor import cluster_findings

    settings = settings_for(cli.team)
    address = settings.cluster_scheduler
    if not address:
        advice = "`claws cluster up` starts one."
        if users_project.awaits_trust(cli.team, "cluster_scheduler"):
            advice = "The repository's cluster.scheduler has no effect until you run `claws trust`."
        data: dict[str, object] = {"scheduler": None, "workers": [], "queued": 0, "scheduler_mismatches": []}
        cli.report(data, f"No cluster is set, so checks run on this machine. {advice}")
        return
    try:
        found = link.status(settings)
    except link.UnavailableError as error:
        raise ClawsError(f"The cluster cannot be used: {error}.") from error
    width = max((len(each.name) for each in found.workers), default=0)
    rows = [f"  {each.name:{width}}  {each.running}/{each.slots} busy  {each.address}" for each in found.workers]
    lines = [cluster_findings.summary(address, found), *rows, *cluster_findings.warnings(found)]
    cli.report({"scheduler": address} | msgspec.to_builtins(msgspec.structs.asdict(found)), "\n".join(lines))
