"""The merge queue: submitting commits, and waiting for what becomes of them.

No process owns the queue. Whichever waiting process gets the merge lock lands everything that waits, so a queue
whose process is killed goes on with the next.
"""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.repo import locks
from claws_tui.state import atomic_io, events, locations, submissions
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.merge_results import BranchResult, MergeOutcome
from claws_tui.state.roster import agent_names
from claws_tui.state.submissions import Submission, SubmissionState
from claws_tui.team.checkouts import overlaps
from claws_tui.team.core import classification, mail
from claws_tui.team.execution.commands import Progress
from claws_tui.team.merge import batch, candidate, review_gate

POLL_SECONDS = 0.05


class _WaitInterruptedError(ClawsError):
    """The caller cancelled while another process had the queue."""


def submit(
    team: TeamFolder,
    actor: str,
    commits: Mapping[str, str],
    into: str,
    progress: Progress,
    *,
    squash: bool = False,
    sends_back: bool = True,
    is_reviewed: bool = False,
    hold: str | None = None,
) -> list[Submission]:
    """Queues each teammate's commit, and returns the submissions once each has a result.

    `is_reviewed` is for the user's own merge, which passes the review gate. With `hold`, the reason why the user must
    decide, nothing lands. If it is cancelled, what has not landed is withdrawn.
    """
    team.prepare()
    locations.make_git_folder(team)
    request = submissions.new_request_id()
    state = SubmissionState.WAITING if is_reviewed or not review_gate.is_on(team) else SubmissionState.REVIEWING
    made = [
        Submission(f"{request}-{position:04}", name, actor, commit, into, squash, sends_back, state)
        for position, (name, commit) in enumerate(commits.items())
    ]
    with _attending(team, request):
        with submissions.lock(team):
            for earlier in submissions.queued(team):
                if earlier.state is SubmissionState.HELD and earlier.name in commits:
                    submissions.remove(team, earlier)
            for each in made:
                submissions.file(team, each.id).write(replace(each, state=SubmissionState.HELD) if hold else each)
        for each in made if hold else ():
            review_gate.hold(team, each, str(hold))
        problem = "It was withdrawn from the merge queue."
        try:
            _wait(team, actor, request, progress)
        except ClawsError as error:
            if isinstance(error, _WaitInterruptedError) and not any(each.result for each in _of_request(team, request)):
                raise
            problem = str(error)
        finally:
            # Not after a kill, which leaves them for `resume_abandoned`.
            settled = _collect(team, request)
    overlaps.refresh(team)
    results = (settled.get(each.id, each) for each in made)
    return [replace(each, result=_result_for(team, actor, each, problem)) for each in results]


def _result_for(team: TeamFolder, reader: str, submission: Submission, problem: str) -> BranchResult:
    result = submission.result or candidate.result_for(team, submission, MergeOutcome.REFUSED, problem)
    if result.output is None:
        return result
    return replace(result, output=classification.for_reader(team, reader, submission.level, result.output))


@contextlib.contextmanager
def _attending(team: TeamFolder, request: str) -> Iterator[None]:
    """Shows that a process waits for the request."""
    lock = submissions.request_lock(team, request)
    with atomic_io.locked(lock):
        yield
        lock.unlink(missing_ok=True)


def _of_request(team: TeamFolder, request: str) -> list[Submission]:
    return [each for each in submissions.queued(team) if each.request == request]


def _wait(team: TeamFolder, actor: str, request: str, progress: Progress) -> None:
    """Returns once the request's submissions are settled. Raises ClawsError if it is cancelled."""
    on_wait = progress.on_wait or (lambda what: None)
    waits_for = None

    def show_wait(what: str | None) -> None:
        nonlocal waits_for
        if what != waits_for:
            waits_for = what
            on_wait(what)

    while True:
        for each in _of_request(team, request):
            if each.state is SubmissionState.REVIEWING:
                review_gate.advance(team, each, progress)
        states = {each.state for each in _of_request(team, request) if each.is_active}
        if not states:
            show_wait(None)
            return
        if SubmissionState.REVIEWING in states:
            show_wait("the reviewer")
        else:
            with atomic_io.try_lock(locks.merge_lock(team.workspace)) as is_free:
                if is_free:
                    show_wait(None)
                    batch.land_waiting(team, actor, progress)
                    continue
            show_wait("the merge queue" if SubmissionState.CHECKING in states else "another merge")
        if (progress.cancel or threading.Event()).wait(POLL_SECONDS):
            raise _WaitInterruptedError(f"Interrupted while waiting for {waits_for}.")


def _collect(team: TeamFolder, request: str) -> dict[str, Submission]:
    """Takes the request's submissions out of the queue, except those held for the user. Returns them all, by id."""
    with submissions.lock(team):
        found = _of_request(team, request)
        for each in found:
            if each.state is not SubmissionState.HELD:
                submissions.remove(team, each)
    for each in found:
        if each.state is SubmissionState.REVIEWING:
            review_gate.call_off(team, each)
    return {each.id: each for each in found}


def resume_abandoned(team: TeamFolder, actor: str, progress: Progress) -> None:
    """Sees through the submissions of processes that were killed, and tells whoever had submitted them."""
    for request in submissions.abandoned_requests(team):
        lock = submissions.request_lock(team, request)
        with atomic_io.try_lock(lock) as is_free:
            if not is_free:
                continue
            _wait(team, actor, request, progress)
            for each in _of_request(team, request):
                reader = each.actor if each.actor in agent_names(team) else USER
                text = f"The merge queue went on after a crash. {_result_for(team, reader, each, '')}"
                mail.notify(team, reader, text, once=f"submission:{each.id}")
            _collect(team, request)
            lock.unlink(missing_ok=True)
            events.record(team, actor, EventKind.QUEUE_RESUMED, "went on with a merge whose process was killed")


def withdraw_abandoned(team: TeamFolder) -> None:
    """Drops the submissions of processes that were killed."""
    for request in submissions.abandoned_requests(team):
        _collect(team, request)
