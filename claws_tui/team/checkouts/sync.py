"""Merging other people's commits into a teammate's worktree."""

from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import branch_update, git, gitdir, locks, submodules, trees
from claws_tui.state.folder import TeamFolder
from claws_tui.team.checkouts import build_artifacts, goal_work
from claws_tui.text import listing


def catch_up(team: TeamFolder, name: str, sources: dict[str, str]) -> str:
    """Merge each commit in turn, up to a conflict. `sources` has what to call each. Returns what to tell `name`."""
    folder, branch = team.worktree(name), team.branch(name)
    locks.clear_stale(folder)
    left, brought, problem = dict(sources), [], None
    try:
        for commit, label in sources.items():
            if gitdir.operation(folder):
                break
            _merge(folder, branch, commit, label, build_artifacts.artifacts_of(team, name))
            if not gitdir.operation(folder):
                brought.append(left.pop(commit))
    except ClawsError as error:
        problem = f"First of all: your worktree could not be brought up to date. {error}"
    if operation := gitdir.operation(folder):
        label = left.pop(gitdir.read(gitdir.git_dir(folder) / "MERGE_HEAD"), "")
        conflicts = branch_update.unresolved(folder)
        problem = f"First of all: a {operation}{f' of {label}' if label else ''} is in progress in your worktree" + (
            f", with a conflict in: {listing(conflicts, 100)}. Resolve it, keeping what both sides meant, then commit."
            if conflicts
            else ". Finish it."
        )
    rest = [f"`git merge {commit[:12]}` ({label})" for commit, label in left.items()]
    parts = [
        problem,
        rest and f"Then bring in the rest of what the task builds on: {listing(rest)}.",
        brought and f"Your worktree now has the code of {listing(brought)}.",
        *(submodules.fill_submodules(team.workspace, folder) if brought else ()),
    ]
    return " ".join(part for part in parts if part)


def realign(team: TeamFolder, name: str, target: str, label: str) -> str | None:
    """Brings in `target` where git's own merge would go wrong, and returns what to tell `name`. None if it did not.

    That is so once the branch's work has been squashed, or the user has rewritten the commits that it began from.
    """
    folder = team.worktree(name)
    branch = team.branch(name)
    head = git.tip(folder)
    if head is None or gitdir.operation(folder) or git.current_branch(folder) != branch:
        return None
    work = goal_work.beyond(team, target, [head])
    if work.is_plain or (work.own and git.contains(folder, head, target)):
        return None
    new = target
    if work.own:
        merged = work.merge(head)
        if merged.conflicts:
            return None
        new = trees.commit(folder, merged.tree, [head, target], f"Merge {label} into {branch}")
    try:
        branch_update.advance_checkout(folder, branch, head, new, f"merge {label}")
    except branch_update.WouldOverwriteError:
        return None
    return " ".join(
        [f"Your worktree now has the code of {label}.", *submodules.fill_submodules(team.workspace, folder)]
    )


def _merge(folder: Path, branch: str, commit: str, label: str, artifacts: list[str]) -> None:
    if git.current_branch(folder) != branch:
        raise ClawsError(f"It is not on {branch}. Go back to that branch, taking your commits with you.")
    try:
        _merge_once(folder, branch, commit, label)
    except ClawsError as error:
        if not git.changed_paths(folder):
            raise
        # Edits from before this task are in the way. A commit keeps them, and lets git merge them too.
        with branch_update.changing(folder):
            in_the_way = error.paths if isinstance(error, branch_update.WouldOverwriteError) else ()
            build_artifacts.stage_work(folder, [path for path in artifacts if path not in in_the_way])
            if git.run_unchecked(folder, "diff-index", "--cached", "--quiet", "HEAD", "--").code:
                git.commit(folder, "-m", f"Keep unfinished work before merging {label}")
        _merge_once(folder, branch, commit, label)


def _merge_once(folder: Path, branch: str, commit: str, label: str) -> None:
    head, message = git.tip(folder) or "HEAD", f"Merge {label} into {branch}"
    base = git.run_unchecked(folder, "merge-base", head, commit).out
    if base == commit:
        return
    if base != head:
        merged = trees.merge(folder, head, commit)
        if merged.conflicts:
            branch_update.begin_merge(folder, commit, message)
            return
        commit = trees.commit(folder, merged.tree, [head, commit], message)
    branch_update.advance_checkout(folder, branch, head, commit, f"merge {label}")
