"""A goal's own branch, and the worktree of it in which the lead and shared-tree teammates work."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import branch_update, git, gitdir, locks, submodules, worktrees
from claws_tui.state import goals
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal
from claws_tui.team.checkouts.checkout import Checkout
from claws_tui.text import one_line

# A name that ends in one of these reads as cut off.
_JOINING_WORDS = ("a", "an", "and", "for", "from", "in", "of", "on", "or", "that", "the", "to", "with")


def suggest_name(team: TeamFolder, text: str) -> str:
    """Returns a name for a new branch, from the first words of a goal. It runs no git, so it can follow typing."""
    words = re.findall(r"[^\W_]+", text[:200].lower())[:5]
    while len(words) > 1 and words[-1] in _JOINING_WORDS:
        words.pop()
    stem = f"feature/{'-'.join(words)[:40].rstrip('-') or 'goal'}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not gitdir.read_ref(team.workspace, f"refs/heads/{name}"))


def check_name(team: TeamFolder, branch: str) -> None:
    """Refuses a branch that cannot be a goal's target. It changes nothing."""
    workspace = team.workspace
    shown = one_line(branch, 70)
    is_odd = branch.startswith("-") or branch in ("HEAD", "@") or "\0" in branch
    if is_odd or git.run_unchecked(workspace, "check-ref-format", f"refs/heads/{branch}").code:
        raise ClawsError(f"'{shown}' is not a valid name for a branch. Use one such as feature/order-history.")
    if branch.partition("/")[0] in ("team", "saved"):
        raise ClawsError(f"claws keeps team/ and saved/ for branches of its own. Choose another name than '{shown}'.")
    if not gitdir.is_checkout(workspace):
        return
    for other in git.run(workspace, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines():
        if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
            raise ClawsError(f"Git cannot make {shown} while there is a branch called {other}. Choose another name.")
    if git.tip(workspace, branch) is None and _is_ambiguous(workspace, branch):
        raise ClawsError(f"Git would confuse {shown} with a tag or a remote's branch. Choose another name.")
    place = worktrees.checkout_of(workspace, branch)
    if place and place.resolve() not in (workspace.resolve(), goals.worktree(team).resolve()):
        raise ClawsError(f"{shown} is checked out in {place}. Run claws there, or choose another branch.")


def _is_ambiguous(workspace: Path, branch: str) -> bool:
    prefixes = tuple(f"{each}/" for each in ["refs", *git.run(workspace, "remote").splitlines()])
    return branch.startswith(prefixes) or bool(git.resolve(workspace, f"refs/tags/{branch}"))


def with_branch(team: TeamFolder, goal: Goal, branch: str) -> Goal:
    """Makes `branch` if it is new, and returns `goal` with that as its target.

    A new branch starts from the remote branch of that name, if there is just one, and otherwise from HEAD.
    """
    workspace = team.workspace
    check_name(team, branch)
    worktrees.ensure_repository(workspace)
    if git.tip(workspace, branch) is None:
        remotes = git.run(workspace, "for-each-ref", "--format=%(refname)", f"refs/remotes/*/{branch}").splitlines()
        start = ("--track", branch, remotes[0]) if len(remotes) == 1 else ("--no-track", branch, "HEAD")
        with locks.repository(workspace):
            git.run(workspace, "branch", *start)
    checked_out = git.current_branch(workspace)
    return replace(
        goal,
        target=branch,
        base=git.tip(workspace, branch),
        started_from=checked_out if checked_out != branch else None,
        has_own_branch=True,
        # Git lets only one checkout have a branch.
        has_worktree=checked_out != branch,
        tracks_landings=checked_out != branch,
    )


def attach(team: TeamFolder) -> None:
    """Makes the goal's worktree if it is missing, and checks the goal's branch out there if nobody else has it."""
    goal = goals.current_file(team).get()
    folder = goals.worktree(team)
    tip = git.tip(team.workspace, goal.target) if goal.has_worktree and goal.target else None
    if tip is None or goal.target is None:
        return
    if not worktrees.is_intact(folder):
        worktrees.revive(team.workspace, folder)
        worktrees.ensure_detached(team.workspace, folder, tip)
        submodules.fill_submodules(team.workspace, folder)
        Checkout(team, folder).copy_what_is_asked_for()
    if git.current_branch(folder) is None and not gitdir.operation(folder) and git.contains(folder, tip, "HEAD"):
        with branch_update.changing(folder):
            if git.run_unchecked(folder, "switch", "--quiet", "--no-guess", goal.target).code:
                git.run_unchecked(folder, "switch", "--quiet", "--detach", tip)


def release(team: TeamFolder) -> None:
    """Lets go of the goal's branch, so that the user can check it out. The worktree's files stay as they are."""
    folder = goals.worktree(team)
    if worktrees.is_intact(folder) and git.current_branch(folder) and not gitdir.operation(folder):
        with branch_update.changing(folder):
            git.run(folder, "update-ref", "--no-deref", "-m", "claws: the goal has ended", "HEAD", "HEAD")
