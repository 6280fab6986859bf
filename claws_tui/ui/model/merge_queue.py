"""The merge queue as the workstation shows it, with what the reviewing agent has said."""

from dataclasses import dataclass

from claws_tui.state import submissions
from claws_tui.state.folder import TeamFolder
from claws_tui.state.submissions import ReviewVerdict, Submission
from claws_tui.team.status.overview import Overview


@dataclass(frozen=True)
class QueueEntry:
    """One teammate's work on its way to the target."""

    name: str
    # None for work that the reviewer has sent back to its author, which takes it out of the queue.
    submission: Submission | None
    verdict: ReviewVerdict | None = None


def read_queue(team: TeamFolder, overview: Overview, has_reviewer: bool) -> tuple[QueueEntry, ...]:
    """Returns the submissions in their order, and then the work that was sent back."""
    queued = overview.merge_queue
    names = [*(each.name for each in queued), *(each.name for each in overview.agents)] if has_reviewer else []
    verdicts = {name: submissions.reviews_file(team, name).get().by_commit for name in dict.fromkeys(names)}
    entries = [QueueEntry(each.name, each, verdicts.get(each.name, {}).get(each.commit)) for each in queued]
    for name, by_commit in verdicts.items():
        latest = next(reversed(by_commit.values()), None)
        if latest and latest.approved is False and all(each.name != name for each in queued):
            entries.append(QueueEntry(name, None, latest))
    return tuple(entries)
