"""Tracks which completed tasks have commits that the goal's target still lacks."""

from collections.abc import Iterable

from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir, own_work
from claws_tui.state import merge_markers, submissions, task_index, tasks
from claws_tui.state.folder import TeamFolder
from claws_tui.state.submissions import SubmissionState
from claws_tui.state.tasks import Task
from claws_tui.team.core import goals, wakeups


def add(team: TeamFolder, task_id: str, commit: str) -> None:
    """Records the task's commit, and whether the target has it."""
    with merge_markers.lock(team):
        # The marker comes first, so that a merge which ends meanwhile does not overlook the commit.
        merge_markers.mark_unmerged(team, task_id, commit)
        merged = bool(_contained_in(team, goals.tip(team), {task_id: commit}))
        tasks.details_file(team, task_id).update(commit=commit, merged=merged)
        if merged:
            merge_markers.unmark(team, task_id)


def brings_back_undone(team: TeamFolder, commit: str) -> bool:
    """Returns whether merging `commit` would bring back work that an undo took out of the target."""
    undone = merge_markers.undone_commits(team)
    return bool(undone) and not lacking(team, goals.tip(team) or "HEAD", [commit]).isdisjoint(undone)


def record_unmerged_blockers(team: TeamFolder, task: Task) -> None:
    """Records the task's unmerged blockers, so that a review between two tasks does not hide the first one's commit."""
    behind = blockers_of(team, task)
    if behind and (own := merge_markers.unmerged_commit(team, task.id)):
        # Commits that the task's own commit builds on are merged with it.
        absent = lacking(team, own, behind.values())
        behind = {task_id: commit for task_id, commit in behind.items() if commit in absent}
    if behind:
        merge_markers.set_inherited_blockers(team, task.id, behind)


def blockers_of(team: TeamFolder, task: Task) -> dict[str, str]:
    """Returns, by task id, the commit of each task that this one follows and that is not in the target."""
    direct = list(filter(tasks.is_id, task.blocked_by))
    inherited = [each for blocker in direct for each in merge_markers.inherited_blockers(team, blocker)]
    commits = {each: merge_markers.unmerged_commit(team, each) for each in filter(tasks.is_id, [*inherited, *direct])}
    return {task_id: commit for task_id, commit in commits.items() if gitdir.is_commit_id(commit)}


def head_moved(team: TeamFolder) -> bool:
    """Returns whether an unmerged commit may have been merged since `mark_merged` last ran."""
    try:
        return merge_markers.any_unmerged(team) and goals.tip(team) != merge_markers.seen_head(team)
    except (ClawsError, OSError):
        # Every idle agent asks at every heartbeat. Without a readable repository, nothing was merged.
        return False


def notice_merges(team: TeamFolder) -> None:
    """Catches up with a merge that was made by hand. Never call it under the queue's lock."""
    with log_and_continue("look for merges made by hand", ClawsError, OSError):
        if head_moved(team):
            mark_merged(team)


def mark_merged(team: TeamFolder, into: str | None = None, whole: str | None = None) -> None:
    """Marks the tasks that the branch `into` now has as merged, and wakes whoever waited for those in the goal's.

    `whole` is a teammate whose whole branch went in. Its tasks did too, even if it has since rewritten their commits.
    """
    drop_landed_submissions(team)
    if not merge_markers.unmerged_ids(team):
        return
    with merge_markers.lock(team):
        commits = {each: merge_markers.unmerged_commit(team, each) for each in merge_markers.unmerged_ids(team)}
        with_branch = {each for each in commits if whole and tasks.task_file(team, each).get().owner == whole}
        head = goals.tip(team)
        in_target = _contained_in(team, head, commits)
        target = git.tip(team.workspace, into) if into else head
        if target == head:
            in_target |= with_branch
            merged = in_target
        else:
            merged = in_target | with_branch | _contained_in(team, target, commits)
        for task_id in merged:
            tasks.details_file(team, task_id).update(merged=True)
        for task_id in in_target:
            merge_markers.unmark(team, task_id)
        merge_markers.set_seen_head(team, head or "")
    if in_target:
        board = task_index.read(team)
        wakeups.announce(team, board, list(board.ready))


def drop_landed_submissions(team: TeamFolder) -> None:
    """Takes out of the merge queue what was held for the user and has landed in some other way."""
    for each in submissions.queued(team):
        target = git.tip(team.workspace, each.into) if each.state is SubmissionState.HELD else None
        if target and _contained_in(team, target, {each.id: each.commit}):
            submissions.remove(team, each)


def lacking(team: TeamFolder, tip: str, commits: Iterable[str]) -> set[str]:
    """Returns the commits that lead up to `commits` and that `tip` does not have."""
    return own_work.lacking(team.workspace, commits, [tip])


def _contained_in(team: TeamFolder, tip: str | None, commits: dict[str, str]) -> set[str]:
    """Returns the ids of the tasks whose commits `tip` has, merged or squashed."""
    absent = own_work.not_landed(team.workspace, [tip], commits.values()) if tip else set(commits.values())
    return {task_id for task_id, commit in commits.items() if commit not in absent}
