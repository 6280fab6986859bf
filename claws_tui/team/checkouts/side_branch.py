"""Commits shared-tree work to its author's branch, for when it may not go straight onto the one checked out."""

from claws_tui.config.enums import ReviewGate
from claws_tui.errors import ClawsError
from claws_tui.repo import branch_update, git, trees, unfit_files, worktrees
from claws_tui.state import commit_origins
from claws_tui.state.authorship import FileAuthorship
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import shared_tree
from claws_tui.team.checkouts import authorship, committing, goal_work, provision
from claws_tui.team.checkouts.committing import Checker, SharedCommit
from claws_tui.team.core import goals
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution.commands import Progress
from claws_tui.text import listing


def why_off_target(team: TeamFolder) -> str | None:
    """Returns a clause that says how the shared tree has left the goal's target, or None if it has not."""
    target = goals.current(team).target
    now = git.current_branch(shared_tree(team))
    if target is None or now == target:
        return None
    return f"the workspace has gone from {target} to {now or 'a detached HEAD'}"


def is_needed(team: TeamFolder) -> bool:
    has_commit = git.tip(shared_tree(team)) is not None
    return has_commit and (why_off_target(team) is not None or settings_for(team).review is not ReviewGate.OFF)


def commit(
    team: TeamFolder,
    name: str,
    written: dict[str, FileAuthorship],
    message: str,
    check: Checker | None,
    progress: Progress,
) -> SharedCommit:
    """Commits what the agent wrote, once it has passed `check`, and then takes it out of the shared tree."""
    folder = shared_tree(team)
    unfit = unfit_files.find(folder, written)
    mixed = sorted(path for path, entry in written.items() if entry.mixed)
    paths = sorted(set(unfit_files.without(written, unfit)).difference(mixed))
    notes = [unfit_files.left_out_note(unfit)] if unfit else []
    if mixed:
        notes.append(f"Not committed, since the user may have changed them too: {listing(mixed)}.")
    is_partial = any(not written[path].doubtful for path in mixed)
    # The commit that the agent wrote them against, whatever is checked out now.
    base = next((written[path].base for path in paths), None) or git.tip(folder) or "HEAD"
    with trees.spare_index() as index:
        trees.stage(folder, base, paths, index)
        if base == git.tip(folder):
            with authorship.keep_authorship(team, name):
                committing.run_pre_commit_hook(team, name, folder, index, progress)
        tree = git.run(folder, "write-tree", env=index)
    if not trees.differences(folder, base, tree):
        return SharedCommit(None, notes, is_partial)
    made = trees.commit(folder, tree, [base], message)
    if check:
        check(made)
    commit_origins.add(team, own=[made], given=[base])
    tip = add(team, name, made)
    with branch_update.changing(folder):
        head = git.tip(folder) or "HEAD"
        # A file that somebody has changed since it was committed stays.
        now = trees.with_paths(folder, head, paths)
        changed_since = trees.differences(folder, tree, now)
        back = {path: kind for path, kind in trees.differences(folder, now, head).items() if path not in changed_since}
        trees.write_out(folder, head, back)
        branch_update.unstage(folder, list(back))
    notes.append(f"These were moved from the shared tree to {team.branch(name)}: {listing(paths)}.")
    return SharedCommit(tip, notes, is_partial)


def add(team: TeamFolder, name: str, commit: str) -> str:
    """Puts `commit` on the agent's branch, and returns that branch's new commit."""
    workspace = team.workspace
    branch = team.branch(name)
    provision.claim_branch(team, name)
    old = git.tip(workspace, branch)
    if old is None:
        worktrees.create_branch(workspace, branch, commit)
        return commit
    new = commit
    if not git.contains(workspace, commit, old) and goal_work.beyond(team, goals.tip(team) or commit, [old]).own:
        merged = trees.merge(workspace, old, commit)
        if merged.conflicts:
            raise ClawsError(
                f"Your earlier work on {branch} is not merged, and this conflicts with it in "
                f"{listing(merged.conflicts)}. The task stays open. Ask the lead to merge {branch} first."
            )
        new = trees.commit(workspace, merged.tree, [old, commit], f"Add work from the shared tree to {branch}")
    branch_update.advance(workspace, branch, old, new, "commit work from the shared tree")
    return new
