"""Merging teammates' branches: each is tried and checked away from the target, which moves only then."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from claws_tui.config.enums import Level
from claws_tui.config.names import USER, is_name, require_lead_or_user
from claws_tui.errors import ClawsError
from claws_tui.repo import branch_update, git, gitdir, locks, submodules, trees, undo_records, worktrees
from claws_tui.repo.undo_records import BranchMove, UndoRecord
from claws_tui.state import agents, events, merge_markers, tasks
from claws_tui.state.branch_marks import marks_file
from claws_tui.state.checks import Check, check_file
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.levels import level_of_agent
from claws_tui.state.roster import roster_file
from claws_tui.team.checkouts import build_artifacts, overlaps, unmerged
from claws_tui.team.checks import requirement, run, trial
from claws_tui.team.core import classification, mail
from claws_tui.team.execution.commands import NO_PROGRESS, Progress
from claws_tui.team.merge.cleanup import clean_up
from claws_tui.team.merge.report import BranchResult, MergeOutcome, MergeReport
from claws_tui.text import count, listing, one_line

# How often a merge is tried afresh when somebody commits to the target while its check runs.
ATTEMPTS = 3


def merge(
    team: TeamFolder,
    actor: str,
    only: Sequence[str] = (),
    *,
    into: str | None = None,
    dry_run: bool = False,
    cleanup: bool = False,
    keep_conflicts: bool = False,
    progress: Progress = NO_PROGRESS,
) -> MergeReport:
    require_lead_or_user(actor, "merge")
    names = _chosen(team, only)
    if not names and not gitdir.is_checkout(team.workspace):
        return MergeReport(into or "HEAD", dry_run, ())
    target = target_of(team, into)
    tips = {name: tip for name in names if team.branch(name) != target and (tip := _tip_of(team, name))}
    with contextlib.nullcontext() if dry_run else merge_lock(team, progress):
        merger = _Run(
            team, actor, target, dry_run, progress, undo_records.begin(team.workspace, team.key, actor, "merge")
        )
        results = [merger.merge(name, tip, send_back=not keep_conflicts) for name, tip in tips.items()]
        if keep_conflicts and not dry_run:
            # Git holds one merge in progress at a time, so it is begun only after the others have gone in.
            results = [merger.keep(each, tips[each.name]) if each.conflicts else each for each in results]
        results = [_as_seen_by(team, actor, _with_leftovers(team, result)) for result in results]
        if cleanup and not dry_run:
            for position, result in enumerate(results):
                merger.saved, results[position] = clean_up(team, actor, target, merger.saved, result, progress)
            trial.remove_trials_if_unneeded(team)
    if not dry_run:
        overlaps.refresh(team)
    return MergeReport(
        target, dry_run, tuple(results), merger.saved.ref if merger.saved.moves or merger.saved.snapshots else None
    )


def merge_commit(
    team: TeamFolder, actor: str, name: str, commit: str, progress: Progress = NO_PROGRESS
) -> BranchResult:
    """Merge one commit of a teammate's into the branch that is checked out: a task's, or the one that was reviewed."""
    with merge_lock(team, progress):
        saved = undo_records.begin(team.workspace, team.key, actor, "merge")
        result = _Run(team, actor, target_of(team), False, progress, saved).merge(name, commit)
    overlaps.refresh(team)
    return result


def merge_lock(team: TeamFolder, progress: Progress) -> contextlib.AbstractContextManager[int]:
    return progress.holding_one_of([locks.merge_lock(team.workspace)], "another merge")


def target_of(team: TeamFolder, into: str | None = None) -> str:
    branch = into or git.current_branch(team.workspace)
    if branch is None:
        raise ClawsError(
            "The workspace is on no branch (detached HEAD). Switch to one, or name the target with `into`."
        )
    known = git.run(team.workspace, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    if into and branch not in known:
        raise ClawsError(
            f"There is no branch '{one_line(branch, 70)}' to merge into. The branches are: {listing(known)}."
        )
    return branch


def _tip_of(team: TeamFolder, name: str) -> str | None:
    return git.tip(team.workspace, team.branch(name)) if gitdir.is_checkout(team.workspace) else None


def _made_names(team: TeamFolder) -> list[str]:
    made = worktrees.made_branches(team.workspace) if gitdir.is_checkout(team.workspace) else []
    return [name for branch in made if is_name(name := branch.removeprefix(team.branch(""))) and _tip_of(team, name)]


def branch_owners(team: TeamFolder) -> list[str]:
    """The teammates that have a branch. Once a team is deleted, those whose branches it left."""
    names = roster_file(team).get().names
    return [name for name in names if _tip_of(team, name)] if names else _made_names(team)


def _chosen(team: TeamFolder, only: Sequence[str]) -> list[str]:
    owners, members = branch_owners(team), roster_file(team).get().names
    names = list(dict.fromkeys(name.removeprefix(team.branch("")) for name in only))
    for name in names:
        if name not in owners and name not in _made_names(team):
            why = f"{name} has no branch" if name in members else f"There is no teammate '{one_line(name, 70)}'"
            raise ClawsError(f"{why}. Those with a branch are: {listing(owners, 70) or 'none'}.")
    return names or owners


@dataclass
class _Run:
    """One call's merges, which are undone together."""

    team: TeamFolder
    actor: str
    into: str
    dry_run: bool
    progress: Progress
    saved: UndoRecord
    # In a dry run, where the target would be by now.
    imagined: str | None = None

    def merge(self, name: str, tip: str, *, send_back: bool = True) -> BranchResult:
        result = BranchResult(name, self.team.branch(name), MergeOutcome.REFUSED)
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                old = self.imagined or git.tip(self.team.workspace, self.into)
                if old is None:
                    raise ClawsError(f"{self.into} has no commit to merge into.")
                result = replace(result, commits=tuple(git.subjects(self.team.workspace, tip, old)))
                return self._attempt(result, old, tip, send_back)
            except branch_update.WouldOverwriteError as error:
                return replace(result, overlaps=error.paths, notes=(str(error),))
            except ClawsError as error:
                if not (isinstance(error, branch_update.BranchMovedError) and attempts_left):
                    return replace(result, notes=(str(error),))
        return result

    def _attempt(self, result: BranchResult, old: str, tip: str, send_back: bool) -> BranchResult:
        team, workspace, name = self.team, self.team.workspace, result.name
        if not result.commits:
            if not self.dry_run:
                unmerged.mark_merged(team, self.into)
            return replace(result, outcome=MergeOutcome.NOTHING)
        if self.progress.cancel and self.progress.cancel.is_set():
            raise ClawsError("The merge was interrupted.")
        merged = trees.merge(workspace, old, tip)
        if merged.conflicts:
            result = replace(result, outcome=MergeOutcome.CONFLICT, conflicts=merged.conflicts)
            return self._send_back(result, old, tip) if send_back and not self.dry_run else result
        new = trees.commit(workspace, merged.tree, [old, tip], self._message(result))
        if folder := worktrees.checkout_of(workspace, self.into):
            with branch_update.changing(folder):
                branch_update.check(folder, old, new)
        if self.dry_run:
            self.imagined = new
            return replace(result, outcome=MergeOutcome.WOULD_MERGE)
        submodules.share_submodule_commits(workspace, team.worktree(name), tip)
        required = requirement.required_check(team, self.actor, self.progress)
        if required.command:
            check = self._check(name, tip, new, required.command)
            result = replace(result, checked=check.ok)
            if not check.ok:
                failed = replace(result, outcome=MergeOutcome.CHECK_FAILED, output=check.output, notes=(str(check),))
                return self._send_back(failed, old, tip, check.level)
        elif required.note:
            result = replace(result, notes=(required.note,))
        before = self._record(BranchMove(name, result.branch, tip, old, new))
        try:
            branch_update.advance(workspace, self.into, old, new, f"merge {result.branch}")
        except ClawsError:
            self.saved = undo_records.store(workspace, before)
            raise
        if team.agent(name).is_dir() and self.into == git.current_branch(workspace):
            marks_file(team, name).update(target=self.into)
        if result.checked:
            _mark_checked(team, unmerged.lacking(team, old, [tip]))
        unmerged.mark_merged(team, self.into, whole=name if tip == _tip_of(team, name) else None)
        what = f"merged {result.branch} into {self.into} ({count(len(result.commits), 'commit')})"
        events.record(team, self.actor, EventKind.BRANCH_MERGED, what)
        return replace(result, outcome=MergeOutcome.MERGED)

    def _check(self, name: str, tip: str, result: str, command: str) -> Check:
        """Checks `result`, the merge of the teammate's commit `tip`."""
        check = run.check_commit(self.team, self.actor, result, command, f"the merge into {self.into}", self.progress)
        if not check.ok:
            events.record(self.team, name, EventKind.CHECK_FAILED, f"failed the check on {check.subject}")
        return check_file(self.team, name).write(replace(check, commit=tip))

    def _record(self, move: BranchMove) -> UndoRecord:
        """Stored before the target moves. Returns the record as it was."""
        before = self.saved
        self.saved = undo_records.store(
            self.team.workspace, replace(before, into=self.into, moves=(*before.moves, move))
        )
        return before

    def _message(self, result: BranchResult) -> str:
        subjects = [f"* {commit.partition(' ')[2]}" for commit in result.commits[:50]]
        return "\n".join([f"Merge {result.branch} into {self.into}", "", *subjects])

    def _send_back(self, result: BranchResult, old: str, tip: str, level: Level = Level.PUBLIC) -> BranchResult:
        team, name = self.team, result.name
        if name not in roster_file(team).get().names:
            return result
        if result.conflicts:
            events.record(
                team, name, EventKind.BRANCH_CONFLICTED, f"conflicts with {self.into} in {listing(result.conflicts)}"
            )
            problem, fix = f"it conflicts in: {listing(result.conflicts, 100)}.", "resolve the conflicts"
        else:
            problem, fix = "the check fails on the merged result.", "fix what fails"
        text = (
            f"Your branch {result.branch} was not merged into {self.into}: {problem} In your worktree, run "
            f"`git merge {self.into}`, {fix}, commit, and tell the {USER if self.actor == USER else 'lead'}."
        )
        details = [*result.notes, classification.for_reader(team, name, level, result.output)] if result.output else []
        mail.notify(team, name, "\n\n".join([text, *details]), once=f"unmerged:{result.outcome}:{old}:{tip}")
        asleep = "" if agents.is_alive(team, name) else ", who is not running and reads it at its next start"
        return replace(result, notes=(*result.notes, f"{self.into} is untouched. It went back to {name}{asleep}."))

    def keep(self, result: BranchResult, tip: str) -> BranchResult:
        """Leave a conflicted merge in progress in the target's checkout."""
        workspace = self.team.workspace
        old = git.tip(workspace, self.into) or ""
        before = self._record(BranchMove(result.name, result.branch, tip, old))
        try:
            if (folder := worktrees.checkout_of(workspace, self.into)) is None:
                raise ClawsError(f"{self.into} is not checked out.")
            conflicts = branch_update.begin_merge(folder, tip, self._message(result))
        except ClawsError as error:
            self.saved = undo_records.store(workspace, before)
            return self._send_back(replace(result, notes=(f"It could not be left in progress. {error}",)), old, tip)
        note = (
            f"The merge is in progress in {folder}. Resolve those files, `git add` them, run the checks, "
            "then `git commit --no-edit`."
        )
        return replace(result, conflicts=tuple(conflicts) or result.conflicts, notes=(note,))


def _mark_checked(team: TeamFolder, commits: set[str]) -> None:
    """Shows the tasks that a checked merge brought as checked, though nothing may have checked their completion."""
    for task_id in merge_markers.unmerged_ids(team):
        details = tasks.details_file(team, task_id)
        if details.get().commit in commits:
            details.update(checked=True)


def _with_leftovers(team: TeamFolder, result: BranchResult) -> BranchResult:
    """Add what is in the teammate's worktree and not on its branch."""
    folder = team.worktree(result.name)
    if not worktrees.is_intact(folder):
        return result
    result = replace(result, uncommitted=tuple(build_artifacts.uncommitted(team, result.name)))
    if git.current_branch(folder) != result.branch and (astray := git.subjects(folder, "HEAD", result.branch)):
        note = f"Its worktree has left the branch, and has {count(len(astray), 'commit')} that the branch lacks."
        return replace(result, notes=(*result.notes, note))
    return result


def _as_seen_by(team: TeamFolder, reader: str, result: BranchResult) -> BranchResult:
    if classification.may_see(team, reader, level_of_agent(team, result.name)):
        return result
    parts = (commit.partition(" ") for commit in result.commits)
    shown = (f"{short} {classification.redact_from(team, result.name, reader, subject)}" for short, _, subject in parts)
    return replace(result, commits=tuple(shown))


def commits_ahead(team: TeamFolder, names: Sequence[str] = ()) -> dict[str, int]:
    """For each teammate with a branch, or each of `names`, how many of its commits the target lacks."""
    tips = {name: tip for name in names or roster_file(team).get().names if (tip := _tip_of(team, name))}
    if not tips or (head := git.tip(team.workspace)) is None:
        return {}
    if unmerged.head_moved(team):
        unmerged.notice_merges(team)
        overlaps.refresh(team)
    others = set(tips.values()) - {head}
    lines = git.run_unchecked(team.workspace, "rev-list", "--parents", *others, f"^{head}", "--").out if others else ""
    parents = {line.split()[0]: line.split()[1:] for line in lines.splitlines()}
    return {name: _count_from(tip, parents) for name, tip in tips.items()}


def _count_from(tip: str, parents: dict[str, list[str]]) -> int:
    seen, edge = set[str](), [tip]
    while edge:
        if (commit := edge.pop()) in parents and commit not in seen:
            seen.add(commit)
            edge += parents[commit]
    return len(seen)
