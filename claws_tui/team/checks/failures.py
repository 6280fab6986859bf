"""Work that failed its check or did not land, for as long as that stands."""

import functools
from dataclasses import dataclass
from pathlib import Path

from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.repo import gitdir
from claws_tui.state.checks import WORK_SO_FAR, check_file
from claws_tui.state.folder import TeamFolder
from claws_tui.state.merge_results import BranchResult, MergeOutcome
from claws_tui.state.setbacks import Setback, setback_file
from claws_tui.state.submissions import Submission
from claws_tui.text import listing, one_line


@dataclass(frozen=True)
class Failure:
    outcome: MergeOutcome
    text: str
    # The open task whose work failed its check. None if it is the branch that did not land.
    task: str | None = None
    # The branch has had commits since, which may have mended it. Nothing has checked them.
    is_outdated: bool = False
    # With a `task`: why the agent's earlier work did not land, if that is so too.
    of_branch: "Failure | None" = None


def record_merge(team: TeamFolder, submission: Submission, result: BranchResult) -> None:
    """Remembers why a submission did not land, or forgets the last reason if it did."""
    file = setback_file(team, submission.name)
    with log_and_continue("record the outcome of a merge", OSError):
        if result.ok:
            file.path.unlink(missing_ok=True)
        else:
            text = _in_words(result, submission.into)
            file.write(Setback(result.outcome, text, submission.commit, submission.into, _tip(team, result.branch)))


def _in_words(result: BranchResult, into: str) -> str:
    if result.conflicts:
        return f"{result.branch} conflicts with {into} in {listing(result.conflicts, 5)}"
    if result.outcome is MergeOutcome.CHECK_FAILED:
        return f"{result.branch} fails the check when it is merged into {into}"
    if result.outcome is MergeOutcome.CHANGES_REQUESTED:
        return f"the reviewer asks for changes to {result.branch}"
    return one_line(" ".join([f"{result.branch} was not merged into {into}.", *result.notes]), 300)


def failure_of(team: TeamFolder, name: str, task: str | None) -> Failure | None:
    """Returns what is wrong with an agent's work. `task` is the one that it holds."""
    check = check_file(team, name).read() if task else None
    if check and not check.ok and check.subject in (f"task #{task}", WORK_SO_FAR):
        text = f"task #{task} fails the check `{one_line(check.command, 60)}` ({check.verdict})"
        return Failure(MergeOutcome.CHECK_FAILED, text, task, of_branch=_failure_of_branch(team, name))
    return _failure_of_branch(team, name)


def _failure_of_branch(team: TeamFolder, name: str) -> Failure | None:
    setback = setback_file(team, name).read()
    if setback is None or _has_landed(team.workspace, setback.commit, _tip(team, setback.into)):
        return None
    # A branch that has gone, as when its goal ended, was not mended.
    is_outdated = _tip(team, team.branch(name)) not in (setback.tip, None)
    return Failure(setback.outcome, setback.text, is_outdated=is_outdated)


def _tip(team: TeamFolder, branch: str) -> str | None:
    return gitdir.read_ref(team.workspace, f"refs/heads/{branch}")


@functools.lru_cache(maxsize=256)
def _has_landed(workspace: Path, commit: str, target: str | None) -> bool:
    """Returns whether the commit has been merged by hand. Git is asked once for each place of the target."""
    if target is None or not gitdir.is_commit_id(commit):
        return False
    # GitPython is slow to load, and only a team with a failed merge needs it here.
    from claws_tui.repo import own_work

    with log_and_continue("look for a merge made by hand", ClawsError, OSError):
        return commit not in own_work.not_landed(workspace, [target], [commit])
    return False
