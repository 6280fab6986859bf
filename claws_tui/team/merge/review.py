"""What there is to see of a teammate's work before merging it, and sending comments on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.repo import branch_update, diffs, git, trees, worktrees
from claws_tui.repo.diffs import DiffLine, FileDiff
from claws_tui.state.checks import Check, check_file
from claws_tui.state.folder import TeamFolder
from claws_tui.state.overlaps import warnings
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


@dataclass(frozen=True)
class Comment:
    path: str
    line: DiffLine
    uncommitted: bool
    text: str


def review(team: TeamFolder, name: str) -> Review:
    """Changes nothing."""
    workspace, folder, branch = team.workspace, team.worktree(name), team.branch(name)
    into = git.current_branch(workspace) or "HEAD"
    tip, target = git.tip(workspace, branch), git.tip(workspace)
    if tip is None or target is None:
        raise ClawsError(f"{name} has no branch." if target else f"{into} has no commit to compare with.")
    commits = tuple(git.subjects(workspace, tip, target))
    base = git.run_unchecked(workspace, "merge-base", target, tip).out or target
    merged, refusal = trees.merge(workspace, target, tip) if commits else None, None
    if merged and not merged.conflicts:
        try:
            branch_update.check(workspace, target, merged.tree)
        except ClawsError as error:
            refusal = str(error)
    return Review(
        name,
        branch,
        into,
        tip,
        commits,
        files=diffs.between(workspace, base, tip),
        uncommitted=diffs.between(folder, tip, trees.on_disk(folder)) if worktrees.is_intact(folder) else (),
        conflicts=merged.conflicts if merged else (),
        refusal=refusal,
        verify=requirement.expected_check(team, USER).command,
        check=check_file(team, name).read(),
        warnings=tuple(warnings(team).get(name, ())),
    )


def branches(team: TeamFolder) -> dict[str, int]:
    """Whose branches there are, each with how many of its commits the target lacks."""
    ahead = merging.commits_ahead(team)
    return {name: ahead.get(name, 0) for name in merging.branch_owners(team)}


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
