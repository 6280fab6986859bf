"""Saves the uncommitted work that an action could lose, so that `claws undo` can restore it."""

from collections.abc import Sequence

from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir, undo_records, worktrees
from claws_tui.state import events
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import shared_tree
from claws_tui.team.checkouts import authorship
from claws_tui.text import listing


def save_work(team: TeamFolder, actor: str, names: Sequence[str], action: str) -> None:
    """Keeps these teammates' uncommitted work under a ref, before or after `action` ("forced stop", "delete")."""
    workspace = team.workspace
    if not gitdir.is_checkout(workspace):
        return
    record = undo_records.begin(workspace, team.key, actor, action)
    for name in names:
        found = []
        try:
            if worktrees.is_intact(team.worktree(name)):
                found.append(undo_records.snapshot(workspace, name, team.worktree(name), team.branch(name)))
            written = authorship.written_by(team, name)
            if written and (head := git.tip(shared_tree(team))):
                found.append(undo_records.snapshot_paths(workspace, name, shared_tree(team), head, written))
        except ClawsError as error:
            # Neither action removes a file, so a worktree that git cannot read must not keep the team from stopping.
            text = f"could not save {name}'s work, which stays in place: {error}"
            events.record(team, actor, EventKind.WORK_UNSAVED, text, agent=name)
        for snapshot in found:
            if snapshot.dirty or (snapshot.branch and snapshot.head != snapshot.tip):
                record = undo_records.adding(record, snapshot)
    if record.snapshots:
        undo_records.store(workspace, record)
        saved = [snapshot.name for snapshot in record.snapshots]
        text = f"saved the uncommitted work of {listing(saved)} in {record.ref}"
        events.record(team, actor, EventKind.WORK_SAVED, text, agents=saved, ref=record.ref)
