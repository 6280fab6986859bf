"""What there is to see of a teammate's work before merging it, and sending comments on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.repo import branch_update, diffs, git, trees, worktrees
from claws_tui.repo.diffs import DiffLine, FileDiff
from claws_tui.state import submissions
from claws_tui.state.checks import Check, check_file
from claws_tui.state.folder import TeamFolder
from claws_tui.state.overlaps import warnings
from claws_tui.state.submissions import ReviewVerdict, Submission, SubmissionState
from claws_tui.team.checkouts import branches, goal_work
from claws_tui.team.checks import requirement
from claws_tui.team.core import mail
from claws_tui.team.merge import merging
from claws_tui.text import count, one_line


@dataclass(frozen=True)
class Review:
    name: str
    branch: str
    into: str
    tip: str
    commits: tuple[str, ...]
    # What the branch has changed since it left the target, and what its worktree has beyond that.
    files: tuple[FileDiff, ...]
    uncommitted: tuple[FileDiff, ...]
    conflicts: tuple[str, ...]
    # Why the target's checkout could not take the merge now.
    refusal: str | None
    verify: str | None
    check: Check | None
    warnings: tuple[str, ...]
    # Its submission that the merge queue holds for the user, and what a reviewing agent said of `tip`.
    held: Submission | None
    verdict: ReviewVerdict | None


@dataclass(frozen=True)
class Comment:
    path: str
    line: DiffLine
    uncommitted: bool
    text: str


def review(team: TeamFolder, name: str) -> Review:
    """Returns the teammate's work as the user's merge would land it. Changes nothing.

    Work that is held in the merge queue is compared with the branch that it was submitted for, while that exists.
    """
    workspace = team.workspace
    folder = team.worktree(name)
    branch = team.branch(name)
    queued = submissions.queued(team)
    held = next((each for each in queued if each.name == name and each.state is SubmissionState.HELD), None)
    into = held.into if held and git.tip(workspace, held.into) else merging.default_target(team, USER)
    tip = git.tip(workspace, branch)
    target = git.tip(workspace, into)
    if tip is None or target is None:
        raise ClawsError(f"{name} has no branch." if target else f"{into or 'HEAD'} has no commit to compare with.")
    work = goal_work.beyond(team, target, [tip])
    commits = work.lines(work.own)
    base = work.base_of(tip)
    merged = work.merge(tip) if commits else None
    checkout = worktrees.checkout_of(workspace, into) if into else workspace
    refusal = None
    if merged and checkout and not merged.conflicts:
        try:
            branch_update.check(checkout, target, merged.tree)
        except ClawsError as error:
            refusal = str(error)
    return Review(
        name,
        branch,
        into or "HEAD",
        tip,
        commits,
        files=diffs.between(workspace, base, tip),
        uncommitted=diffs.between(folder, tip, trees.on_disk(folder)) if worktrees.is_intact(folder) else (),
        conflicts=merged.conflicts if merged else (),
        refusal=refusal,
        verify=requirement.expected_check(team, USER).command,
        check=check_file(team, name).read(),
        warnings=tuple(warnings(team).get(name, ())),
        held=held,
        verdict=submissions.reviews_file(team, name).get().by_commit.get(tip),
    )


def commits_by_owner(team: TeamFolder) -> dict[str, int]:
    """Whose branches there are, each with how many of its commits the target lacks."""
    ahead = branches.commits_ahead(team)
    return {name: ahead.get(name, 0) for name in branches.owners(team)}


def send_comments(team: TeamFolder, actor: str, name: str, comments: Sequence[Comment]) -> str:
    """All of them in one message. Returns what to tell the sender."""
    heading = f"{count(len(comments), 'review comment')} on {team.branch(name)}"
    parts = [f"{heading}. Deal with each, then commit."]
    for comment in sorted(comments, key=lambda each: (each.path, each.line.new or each.line.old or 0)):
        line = comment.line
        about = ["a line that you removed"] * (line.new is None) + ["not committed yet"] * comment.uncommitted
        place = f"{comment.path}:{line.new or line.old}" + (f" ({', '.join(about)})" if about else "")
        parts.append(f"{place}\n> {one_line(line.text, 200)}\n{comment.text}")
    return " ".join([f"Sent {heading}.", *mail.send(team, actor, name, "\n\n".join(parts), heading).notes])
