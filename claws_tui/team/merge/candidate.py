"""Builds, in git's object store, the commits that would land one branch's work on a target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from claws_tui.errors import ClawsError
from claws_tui.repo import branch_update, git, trees, unfit_files, worktrees
from claws_tui.repo.own_work import OwnWork
from claws_tui.state import merge_markers, task_index, tasks
from claws_tui.state.folder import TeamFolder
from claws_tui.state.merge_results import BranchResult, MergeOutcome
from claws_tui.state.submissions import Submission
from claws_tui.state.tasks import Task
from claws_tui.team.checkouts import committing, goal_work
from claws_tui.team.core import goals
from claws_tui.text import count, listing

_MAX_SUBJECTS = 50


@dataclass(frozen=True)
class Candidate:
    submission: Submission
    # Its outcome is WOULD_MERGE if `new` can land.
    result: BranchResult
    old: str
    new: str
    work: OwnWork | None = None
    # Each squashed commit, with the branch's commit that it was made from.
    squashes: tuple[tuple[str, str], ...] = ()

    @property
    def can_land(self) -> bool:
        return self.result.outcome is MergeOutcome.WOULD_MERGE


def result_for(team: TeamFolder, submission: Submission, outcome: MergeOutcome, *notes: str) -> BranchResult:
    return BranchResult(submission.name, team.branch(submission.name), outcome, notes=notes, tip=submission.commit)


def build(team: TeamFolder, submission: Submission, earlier: Sequence[Candidate] = ()) -> Candidate:
    """Tries the submission on its target, or on top of `earlier` ones. No branch or checkout changes."""
    workspace = team.workspace
    old = earlier[-1].new if earlier else git.tip(workspace, submission.into) or ""
    refused = Candidate(submission, result_for(team, submission, MergeOutcome.REFUSED), old, old)
    landed = [source for each in earlier for _, source in each.squashes]
    try:
        if not old:
            raise ClawsError(f"{submission.into} has no commit to merge into.")
        work = goal_work.beyond(team, old, [submission.commit], landed)
        result = replace(refused.result, commits=work.lines(work.own), notes=_notes(work, submission.commit))
        refused = replace(refused, result=result, work=work)
        built = (
            _squashed(team, refused, work, landed) if submission.squash or not work.is_plain else _merged(refused, work)
        )
        folder = worktrees.checkout_of(workspace, submission.into) if built.can_land else None
        if folder:
            with branch_update.changing(folder):
                branch_update.check(folder, old, built.new)
    except ClawsError as error:
        return refusal(refused, error)
    return built


def refusal(candidate: Candidate, error: ClawsError) -> Candidate:
    overlaps = error.paths if isinstance(error, branch_update.WouldOverwriteError) else ()
    return _with(candidate, MergeOutcome.REFUSED, notes=(str(error),), overlaps=overlaps)


def _with(candidate: Candidate, outcome: MergeOutcome, **changes: tuple[str, ...]) -> Candidate:
    return replace(candidate, result=replace(candidate.result, outcome=outcome, **changes))  # type: ignore[arg-type]


def _notes(work: OwnWork, tip: str) -> tuple[str, ...]:
    """Names the commits that stay out, and the files that go in only because an agent committed them itself."""
    if not work.own:
        return ()
    notes = []
    if work.users:
        what = f"{count(len(work.users), 'commit')} ({listing(work.lines(work.users), 5)})"
        notes.append(f"Left out, as not made by an agent for this goal: {what}.")
    if unfit := unfit_files.among(work.workspace, work.stand_in(tip), tip):
        notes.append(unfit_files.committed_note(unfit))
    return tuple(notes)


def merge_message(result: BranchResult, into: str) -> str:
    return _with_subjects(f"Merge {result.branch} into {into}", result.commits)


def _with_subjects(title: str, lines: Sequence[str]) -> str:
    return "\n".join([title, "", *(f"* {line.partition(' ')[2]}" for line in lines[:_MAX_SUBJECTS])])


def _merged(candidate: Candidate, work: OwnWork) -> Candidate:
    """Builds a merge commit."""
    tip = candidate.submission.commit
    if not work.own:
        return _with(candidate, MergeOutcome.NOTHING)
    merged = work.merge(tip)
    if merged.conflicts:
        return _with(candidate, MergeOutcome.CONFLICT, conflicts=merged.conflicts)
    message = merge_message(candidate.result, candidate.submission.into)
    new = trees.commit(work.workspace, merged.tree, [candidate.old, tip], message)
    return _with(replace(candidate, new=new), MergeOutcome.WOULD_MERGE)


def _squashed(team: TeamFolder, candidate: Candidate, work: OwnWork, landed: Sequence[str]) -> Candidate:
    """Builds one commit for each task. A merge commit would bring the branch's whole history."""
    tip = candidate.submission.commit
    # The user's commits after these hide them from the merge of the tip, so they land in steps of their own.
    hidden = work.leading_to(*work.users)
    # On the goal's own target these have landed before, and what the user made of them since then stands.
    may_skip_hidden = candidate.submission.into == goals.current(team).target
    new = candidate.old
    squashes: list[tuple[str, str]] = []
    for commit, task in _steps(team, candidate.submission, work, hidden).items():
        step = goal_work.beyond(team, new, [commit], [*landed, *(source for _, source in squashes)])
        merged = step.merge(commit) if step.own else None
        if merged and merged.conflicts:
            if commit == tip or (commit in hidden and not may_skip_hidden):
                return _with(candidate, MergeOutcome.CONFLICT, conflicts=merged.conflicts)
            # A later commit may resolve it, and then brings this step's changes too.
            continue
        if merged and trees.differences(team.workspace, new, merged.tree):
            new = trees.commit(team.workspace, merged.tree, [new], _squash_message(team, step, task))
        squashes.append((new, commit))
    built = replace(candidate, new=new, squashes=tuple(squashes))
    if new == candidate.old:
        return _with(built, MergeOutcome.NOTHING, commits=(), notes=())
    return _with(built, MergeOutcome.WOULD_MERGE)


def _steps(team: TeamFolder, submission: Submission, work: OwnWork, hidden: set[str]) -> dict[str, Task | None]:
    """Returns the commits at which the branch is cut, oldest first, each with the task that ends there."""
    if not (work.own or work.users):
        return {}
    by_commit = {merge_markers.unmerged_commit(team, each): each for each in merge_markers.unmerged_ids(team)}
    below_users = {parent for commit in work.users for parent in work.commits[commit].parents}
    steps = {
        commit: tasks.task_file(team, by_commit[commit]).get() if commit in by_commit else None
        for commit in work.own
        if commit in by_commit or commit in below_users
    }
    if submission.commit in steps:
        return steps
    last = next(reversed(steps), "")
    task = steps.get(last)
    # Commits after a teammate's last task mend that task, unless it has begun another.
    held = task_index.read(team).held_by(submission.name)
    if task and task.owner == submission.name and held in (None, task.id) and last not in hidden:
        return {commit: each for commit, each in steps.items() if commit != last} | {submission.commit: task}
    return steps | {submission.commit: None}


def _squash_message(team: TeamFolder, step: OwnWork, task: Task | None) -> str:
    if task:
        return committing.message_for(team, task, task.owner or "", tasks.details_file(team, task.id).get().summary)
    made = [commit for commit in step.own if len(step.commits[commit].parents) == 1] or list(step.own)
    if len(made) == 1:
        return git.run(team.workspace, "rev-list", "-1", "--no-commit-header", "--format=%B", made[0], "--").strip()
    lines = step.lines(made)
    return _with_subjects(lines[0].partition(" ")[2], lines[1:])
