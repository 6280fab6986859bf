"""What `claws doctor` says of the cluster."""

from typing import TYPE_CHECKING

from claws_tui.state.folder import TeamFolder
from claws_tui.team.doctor.findings import Found, Severity, readable_settings
from claws_tui.text import count

if TYPE_CHECKING:
    from claws_tui.cluster.messages import Status


def summary(address: str, status: "Status") -> str:
    slots = sum(each.slots for each in status.workers)
    running = sum(each.running for each in status.workers)
    sizes = f"{count(len(status.workers), 'worker')}, {count(slots, 'slot')}"
    return f"{address}: {sizes}, {running} running, {status.queued} queued"


def warnings(status: "Status") -> list[str]:
    differing = [("The scheduler", status.scheduler_mismatches)]
    differing += [(f"The worker {each.name}", each.mismatches) for each in status.workers]
    lines = [f"{who} has {'; '.join(mismatches)}." for who, mismatches in differing if mismatches]
    return lines if status.workers else [*lines, "No worker has joined."]


def check(team: TeamFolder) -> Found:
    settings = readable_settings(team)
    if not settings.cluster_scheduler:
        yield Severity.OK, "none is set, so checks run on this machine"
        return
    from claws_tui.cluster import link
    from claws_tui.team.cluster import operations

    if opening := operations.open_to_agents(team):
        yield Severity.WARNING, opening
    try:
        status = link.status(settings)
    except link.UnavailableError as error:
        if settings.cluster_when_unavailable == "wait":
            yield Severity.PROBLEM, f"Checks wait, because {error}."
        else:
            yield Severity.WARNING, f"Checks run on this machine, because {error}."
        return
    yield Severity.OK, summary(settings.cluster_scheduler, status)
    yield from ((Severity.WARNING, line) for line in warnings(status))
