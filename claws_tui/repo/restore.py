"""Restores what an undo record saved, on top of whatever has been done since."""

from dataclasses import dataclass, replace
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.errors import ClawsError
from claws_tui.repo import (
    branch_update,
    git,
    gitdir,
    locks,
    submodules,
    trees,
    undo_records,
    worktree_backup,
    worktrees,
)
from claws_tui.repo.undo_records import BranchMove, Snapshot, UndoRecord
from claws_tui.text import count, listing


@dataclass(frozen=True)
class Unmerged:
    """A merge that was taken out of its target branch."""

    move: BranchMove
    # If it had to be reverted, a commit that makes its changes again. Git counts the old ones as merged for ever.
    again: str | None = None


def unmerge(workspace: Path, saved: UndoRecord) -> list[Unmerged]:
    """Takes the record's merges out of their target: all of them, or none."""
    into = saved.into or ""
    start = git.tip(workspace, into) if saved.moves else None
    if start is None:
        return []
    if folder := worktrees.checkout_of(workspace, into):
        branch_update.recover(folder)
    if start == saved.moves[0].before:
        # The merge never finished, or an undo of it did not.
        return [Unmerged(move) for move in saved.moves]
    tip = start
    done = []
    for move in reversed(saved.moves):
        after = move.after
        if after is None:
            continue
        if tip == after and not git.run(workspace, "for-each-ref", "--count=1", "--contains", after, "refs/remotes"):
            tip = move.before
            done.append(Unmerged(move))
            continue
        opposite = trees.temp_commit(workspace, f"{move.before}^{{tree}}", [after], "The merge, reversed")
        # After a rebase or an amend, the target has the merge's changes without its commit.
        reverted = trees.merge(
            workspace, trees.temp_commit(workspace, f"{tip}^{{tree}}", [after], "Since then"), opposite
        )
        if reverted.conflicts:
            if not git.contains(workspace, tip, after):
                continue
            raise ClawsError(
                f"Later work on {into} changed what the merge of {move.branch} brought: {listing(reverted.conflicts)}. "
                f"Nothing was undone. To revert it by hand, run `git revert -m 1 {after[:12]}`."
            )
        if trees.differences(workspace, tip, reverted.tree):
            message = f"Revert the merge of {move.branch}\n\nThis reverts commit {after}."
            later = tip
            tip = trees.commit(workspace, reverted.tree, [tip], message)
            again = trees.commit(workspace, f"{later}^{{tree}}", [tip], f"Reapply the work of {move.branch}")
            done.append(Unmerged(move, again))
    if tip != start:
        branch_update.advance(workspace, into, start, tip, f"undo the {saved.what}")
    return done


def with_resolution(workspace: Path, saved: UndoRecord) -> UndoRecord:
    """Adds to the record the commit with which someone concluded its conflicted merge, so that its ref holds that."""
    if not saved.moves or saved.moves[-1].after:
        return saved
    last = saved.moves[-1]
    tip = git.tip(workspace, saved.into)
    if tip is None:
        return saved
    for line in git.run(workspace, "rev-list", "--merges", "--parents", tip, f"^{last.before}", "--").splitlines():
        commit, *parents = line.split()
        if parents == [last.before, last.merged]:
            moves = (*saved.moves[:-1], replace(last, after=commit))
            return undo_records.store(workspace, replace(saved, moves=moves))
    return saved


def branches_with(workspace: Path, commit: str) -> list[str]:
    return git.run(
        workspace, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/heads"
    ).split()


def left_in_conflict(workspace: Path, saved: UndoRecord) -> Path | None:
    """Returns the checkout in which this record's merge is still being resolved."""
    kept = [move.merged for move in saved.moves if move.after is None]
    folder = worktrees.checkout_of(workspace, saved.into) if kept and saved.into else None
    return folder if folder and gitdir.read(gitdir.git_dir(folder) / "MERGE_HEAD") in kept else None


def abort_merge(workspace: Path, folder: Path, saved: UndoRecord) -> str:
    """Aborts the merge in `folder`, and returns the ref that holds its resolution as far as that had got."""
    ref = f"refs/claws/resolving/{saved.id}"
    snapshot = undo_records.snapshot(workspace, "the resolution", folder)
    with locks.repository(workspace):
        git.run(workspace, "update-ref", ref, snapshot.files)
    with branch_update.changing(folder):
        head = snapshot.head
        theirs = gitdir.read(gitdir.git_dir(folder) / "MERGE_HEAD")
        # Only the merge's own files go back: `git merge --abort` would also drop whatever else has been staged.
        paths = {
            *trees.differences(folder, head, trees.merge(folder, head, theirs).tree),
            *branch_update.unresolved(folder),
        }
        back = {path: kind for path, kind in trees.differences(folder, snapshot.files, head).items() if path in paths}
        blocked = trees.blocking_files(folder, back)
        trees.write_out(folder, head, {path: kind for path, kind in back.items() if path not in blocked})
        branch_update.unstage(folder, sorted(paths))
        git.run(folder, "merge", "--quit")
    return ref


def offer_again(workspace: Path, branch: str, again: str) -> bool:
    """Puts the commit that reapplies a reverted merge on its branch, to be merged again. Returns whether it could."""
    tip = git.tip(workspace, branch)
    if tip is None:
        return False
    new = again
    if not git.contains(workspace, again, tip):
        merged = trees.merge(workspace, tip, again)
        if merged.conflicts:
            return False
        new = trees.commit(workspace, merged.tree, [tip, again], f"Carry on {branch} after its merge was reverted")
    try:
        branch_update.advance(workspace, branch, tip, new, "reapply reverted work")
    except ClawsError as error:
        diagnostics.log_failure(f"reapply reverted work on {branch}", error)
        return False
    return True


def restore(workspace: Path, saved: UndoRecord, snapshot: Snapshot) -> str:
    """Restores one teammate's worktree, commits and files. Returns a sentence for the user on what was done."""
    folder = workspace / snapshot.folder
    notes = []
    if snapshot.branch:
        fresh = not worktrees.is_intact(folder)
        is_ours = not fresh or git.tip(workspace, snapshot.branch) == snapshot.tip
        worktrees.ensure_worktree(
            workspace, folder, snapshot.branch, start=snapshot.tip or snapshot.head, adopt=is_ours
        )
        if fresh:
            notes.append(f"its worktree is back, on {snapshot.branch}")
            if snapshot.on != snapshot.branch:
                _switch_to_saved_head(folder, snapshot)
            submodules.fill_submodules(workspace, folder)
        notes += _branch_orphaned_commits(workspace, folder, snapshot)
    with branch_update.changing(folder):
        written, changed = _restore_files(folder, snapshot)
    kept = worktree_backup.place(workspace, saved.id, snapshot.name)
    worktree_backup.restore(kept, folder, written)
    if written:
        notes.append(f"{count(len(written), 'uncommitted file')} restored")
    if changed:
        notes.append(
            f"left as they are, having changed since: {listing(changed)} "
            f"(`git show {snapshot.files[:12]}:PATH` prints a saved one)"
        )
    if kept.exists():
        notes.append(f"files whose places are taken stay in {kept}")
    return f"{snapshot.name}: {'; '.join(notes) or 'its work is all still there'}."


def _switch_to_saved_head(folder: Path, snapshot: Snapshot) -> None:
    on = snapshot.on if snapshot.on and git.tip(folder, snapshot.on) == snapshot.head else None
    if on is None or git.run_unchecked(folder, "switch", "--quiet", on).code:
        git.run(folder, "switch", "--quiet", "--detach", snapshot.head)


def _branch_orphaned_commits(workspace: Path, folder: Path, snapshot: Snapshot) -> list[str]:
    """Gives a branch to saved commits that are no longer on one. Returns what to tell the user."""
    notes = []
    for commit in dict.fromkeys(filter(None, (snapshot.head, snapshot.tip))):
        if git.run(folder, "rev-list", "-1", commit, "--not", "HEAD", "--branches", "--"):
            branch = f"saved/{snapshot.name}-{commit[:8]}"
            with locks.repository(workspace):
                git.run(workspace, "branch", branch, commit)
            notes.append(f"its commits that were on no branch are on {branch}")
    return notes


def _restore_files(folder: Path, snapshot: Snapshot) -> tuple[list[str], list[str]]:
    """Returns the paths that were restored, and those left as they are.

    A file is restored only if it is as the saved HEAD had it. Anything else there is later work.
    """
    head = snapshot.head
    wanted = trees.differences(folder, head, snapshot.files)
    now = trees.with_paths(folder, head, wanted)
    differing = trees.differences(folder, now, snapshot.files)
    touched = trees.differences(folder, head, now)
    changes = {path: kind for path, kind in differing.items() if path not in touched}
    blocked = trees.blocking_files(folder, changes)
    changes = {path: kind for path, kind in changes.items() if path not in blocked}
    trees.write_out(folder, snapshot.files, changes)
    index = trees.staged(folder) if snapshot.staged and git.tip(folder) == head else None
    if snapshot.staged and index and not trees.differences(folder, head, index):
        # Unlike a plain read, this keeps the marks on files that a sparse checkout leaves out.
        git.run(folder, "read-tree", "--reset", snapshot.staged)
        git.run_unchecked(folder, "update-index", "-q", "--refresh")
    return list(changes), sorted(differing.keys() - changes.keys())


def mark_undone(workspace: Path, saved: UndoRecord) -> None:
    undo_records.store(workspace, replace(saved, undone=True))
