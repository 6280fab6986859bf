"""Commits an agent's files onto the shared tree's branch, and records them as the goal's work."""

import contextlib

from claws_tui.repo import git, locks
from claws_tui.state import commit_origins
from claws_tui.state.authorship import FileAuthorship
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import shared_tree
from claws_tui.team.checkouts import committing, side_branch
from claws_tui.team.checkouts.committing import Checker, SharedCommit
from claws_tui.team.core import goals
from claws_tui.team.execution.commands import Progress


def commit(
    team: TeamFolder,
    name: str,
    written: dict[str, FileAuthorship],
    message: str,
    check: Checker | None,
    progress: Progress,
) -> SharedCommit:
    folder = shared_tree(team)
    # A merge during the check would move the branch, and the check would have to start again.
    merge_lock = progress.holding_one_of([locks.merge_lock(team.workspace)], "another merge")
    with merge_lock if check else contextlib.nullcontext():
        done = committing.commit_shared(team, name, written, message, check, progress)
    if done.commit is None:
        return done
    if done.is_new:
        commit_origins.add(team, own=[done.commit])
    if parent := git.resolve(folder, f"{done.commit}^"):
        goals.add_landing(team, parent, done.commit)
    if git.current_branch(folder) is None:
        # The goal began on a detached HEAD, which holds a commit only until the user checks something out.
        side_branch.add(team, name, done.commit)
    return done
