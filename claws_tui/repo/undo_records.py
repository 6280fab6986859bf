"""The record of an action that can be undone: a commit whose message describes it and whose parents hold the work."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.repo import git, gitdir, locks, trees
from claws_tui.state import serialization
from claws_tui.state.atomic_io import Json
from claws_tui.text import listing

_REFS = "refs/claws/saved/"


@dataclass(frozen=True)
class BranchMove:
    """The target went from `before` to `after`, by merging the commit `merged` of the teammate `name`."""

    name: str
    branch: str
    merged: str
    before: str
    # None for a conflict that was left to be resolved by hand.
    after: str | None = None


@dataclass(frozen=True)
class Snapshot:
    """The state of one agent's checkout."""

    name: str
    # Relative to the workspace.
    folder: str
    head: str
    # A commit with the files as they were on disk, and one with the index.
    files: str
    staged: str | None = None
    # The teammate's branch and its commit. None in the shared tree.
    branch: str | None = None
    tip: str | None = None
    # The branch that was checked out; None if HEAD was detached.
    on: str | None = None
    dirty: bool = False


@dataclass(frozen=True)
class UndoRecord:
    """The undo record of one action: the merges that it made, and the checkouts as they were before it."""

    id: str
    at: float
    action: str
    actor: str
    # Linked worktrees and named teams share one repository's refs, so each record says whose it is.
    scope: str
    into: str | None = None
    moves: tuple[BranchMove, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
    undone: bool = False

    @property
    def ref(self) -> str:
        return _REFS + self.id

    @property
    def what(self) -> str:
        """Returns a phrase that describes the action."""
        names = listing(dict.fromkeys(each.name for each in self.snapshots))
        if not self.moves:
            return f"{self.action}, with the work of {names}"
        merged = f"merge of {listing(move.branch for move in self.moves)} into {self.into}"
        return f"{merged}, and cleanup of {names}" if names else merged

    def __str__(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.at))
        return f"{when}  {self.what}" + (" (undone)" if self.undone else "")

    def to_json(self) -> Json:
        return {**serialization.encode(self), "ref": self.ref, "description": self.what}


def scope_of(workspace: Path, key: str | None) -> str:
    """Returns the key that tells this workspace's and team's records from the others in the repository."""
    own = gitdir.git_dir(workspace)
    return f"{'' if own == gitdir.common_dir(workspace) else own.name}:{key or ''}"


def begin(workspace: Path, key: str | None, actor: str, action: str) -> UndoRecord:
    """Returns a record that is not stored yet."""
    seconds, fraction = divmod(time.time_ns(), 10**9)
    name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(seconds))}-{fraction // 1000:06}-{action.replace(' ', '-')}"
    return UndoRecord(name, seconds + fraction / 1e9, action, actor, scope_of(workspace, key))


def store(workspace: Path, saved: UndoRecord) -> UndoRecord:
    """Writes the record, or drops it if it is empty. Its tree has a folder for each teammate's files."""
    parents = [commit for move in saved.moves for commit in (move.before, move.merged, move.after)]
    parents += [commit for each in saved.snapshots for commit in (each.files, each.staged, each.tip)]
    with locks.repository(workspace):
        if not parents:
            git.run(workspace, "update-ref", "-d", saved.ref)
            return saved
        folders = {each.name + ("" if each.branch else ".shared"): each.files for each in saved.snapshots}
        entries = (
            f"040000 tree {git.run(workspace, 'rev-parse', commit + '^{tree}')}\t{name}"
            for name, commit in folders.items()
        )
        tree = git.run(workspace, "mktree", "-z", stdin=git.joined(entries))
        message = f"claws: {saved.what}\n\n{json.dumps(serialization.encode(saved))}\n"
        git.run(
            workspace, "update-ref", saved.ref, trees.temp_commit(workspace, tree, list(filter(None, parents)), message)
        )
    return saved


def load(workspace: Path, key: str | None) -> list[UndoRecord]:
    """Returns the team's records, newest first."""
    found = []
    for line in git.run(workspace, "for-each-ref", "--sort=-refname", "--format=%(body)", _REFS).split("\n"):
        if not line:
            continue
        try:
            found.append(serialization.decode(UndoRecord, json.loads(line)))
        except ValueError as error:
            diagnostics.log_failure("read an undo record", error)
    scope = scope_of(workspace, key)
    return [saved for saved in found if saved.scope == scope]


def snapshot(workspace: Path, name: str, folder: Path, branch: str | None = None) -> Snapshot:
    """Records everything in a checkout that git can hold. Nothing in the checkout changes."""
    head = git.run(folder, "rev-parse", "HEAD")
    index = trees.staged(folder)
    tree = trees.on_disk(folder)
    merging = gitdir.read(gitdir.git_dir(folder) / "MERGE_HEAD").split()
    return Snapshot(
        name,
        str(folder.relative_to(workspace)) if folder.is_relative_to(workspace) else str(folder),
        head,
        files=trees.temp_commit(folder, tree, [head, *merging], f"The files of {name}"),
        staged=index and trees.temp_commit(folder, index, [head], f"What {name} had staged"),
        branch=branch,
        tip=git.tip(workspace, branch) if branch else None,
        on=git.current_branch(folder),
        dirty={index, tree} != {git.run(folder, "rev-parse", "HEAD^{tree}")},
    )


def snapshot_paths(workspace: Path, name: str, folder: Path, head: str, paths: Collection[str]) -> Snapshot:
    """Records only `paths` of the shared tree `folder`, on top of `head`."""
    files = trees.temp_commit(folder, trees.with_paths(folder, head, paths), [head], f"The files of {name}")
    is_dirty = bool(trees.differences(folder, head, files))
    return Snapshot(name, str(folder.relative_to(workspace)), head, files, dirty=is_dirty)


def adding(saved: UndoRecord, snapshot: Snapshot) -> UndoRecord:
    """Returns the record with one more snapshot."""
    return replace(saved, snapshots=(*saved.snapshots, snapshot))
