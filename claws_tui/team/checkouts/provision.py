"""Provides the place where a teammate works: a worktree of its own, or a folder of the shared tree."""

from dataclasses import dataclass
from pathlib import Path

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError, explain
from claws_tui.repo import git, gitdir, locks, submodules, worktrees
from claws_tui.state import agents, atomic_io, checkouts, commit_origins, events
from claws_tui.state.branch_marks import marks_file
from claws_tui.state.events import EventKind
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.state.goals import shared_tree
from claws_tui.team.checkouts import branches, build_artifacts, goal_branch, set_aside
from claws_tui.team.checkouts.checkout import Checkout, FailedSetUp
from claws_tui.team.core import classification, goals, mail
from claws_tui.team.execution import commands
from claws_tui.team.execution.commands import Progress
from claws_tui.text import head_and_tail, listing, one_line

_MAX_QUOTED_CHARACTERS = 2000


@dataclass(frozen=True)
class Workplace:
    folder: Path
    notes: tuple[str, ...] = ()


def check_cwd(team: TeamFolder, cwd: str) -> Path:
    """Returns `cwd` as a path relative to the workspace, if a teammate may start there."""
    folder = (team.workspace / cwd.replace("\0", "?")).resolve()
    if not folder.is_relative_to(team.workspace) or not folder.is_dir():
        raise ClawsError(f"The cwd '{one_line(cwd)}' is not a folder inside the workspace {team.workspace}.")
    inside = folder.relative_to(team.workspace)
    if not {".git", ".thclaws", WORKTREES}.isdisjoint(inside.parts):
        raise ClawsError(f"The cwd '{one_line(cwd)}' is git's or claws' own. For a worktree, use isolation 'worktree'.")
    return inside


def checkout_of(team: TeamFolder, name: str) -> Checkout | None:
    """Returns the agent's worktree or the goal's, or None if it works in the user's checkout."""
    folder = team.worktree(name) if agents.profile_file(team, name).get().worktree else shared_tree(team)
    return None if folder == team.workspace else Checkout(team, folder)


def make_worktree(team: TeamFolder, name: str) -> Workplace:
    """Makes the teammate's worktree, or finds the one that it had."""
    workspace = team.workspace
    folder = team.worktree(name)
    notes = []
    team.prepare()
    with atomic_io.locked(checkouts.first_commit_lock(team)):
        if worktrees.ensure_repository(workspace):
            notes.append("The workspace had no commit, so it was given a repository with an empty first one.")
    goal = goals.fix_target(team)
    notes += claim_branch(team, name)
    was_there = worktrees.is_intact(folder)
    start = goals.tip(team) or "HEAD"
    adopt = branches.has_unmanaged_worktree(team, name)
    is_new = worktrees.ensure_worktree(workspace, folder, team.branch(name), start=start, adopt=adopt)
    if is_new:
        commit_origins.add(team, given=[start])
    if not was_there:
        notes += submodules.fill_submodules(workspace, folder)
        notes += Checkout(team, folder).copy_what_is_asked_for()
    if is_new and goal.target and git.current_branch(shared_tree(team)) != goal.target:
        notes.append(f"Its worktree starts from {goal.target}, the goal's target, which is not checked out.")
    elif is_new and (lacking := git.changed_paths(shared_tree(team))):
        notes.append(f"Its worktree starts from HEAD, so it lacks the uncommitted changes to: {listing(lacking)}.")
    return Workplace(folder, tuple(notes))


def claim_branch(team: TeamFolder, name: str) -> list[str]:
    """Makes the branch of that name this agent's, after setting aside what an earlier goal left there."""
    if branches.has_own(team, name):
        return []
    branches.refuse_if_taken(team, name)
    saved = set_aside.branch_of(team, name) if name in branches.made_here(team) else None
    marks_file(team, name).update(target=goals.current(team).target)
    return (
        [f"The unmerged work of an earlier {name} is no part of this goal, and is saved on {saved}."] if saved else []
    )


def restore(team: TeamFolder, name: str) -> str | None:
    """Checks the teammate's branch out again if its worktree was deleted. Returns what it must be told."""
    folder = team.worktree(name)
    if not agents.profile_file(team, name).get().worktree:
        goal_branch.attach(team)
        return None
    if worktrees.is_intact(folder):
        return None
    had_branch = gitdir.is_checkout(team.workspace) and git.tip(team.workspace, team.branch(name))
    was_there = (folder / ".git").exists()
    make_worktree(team, name)
    agents.working_folder(team, name).mkdir(parents=True, exist_ok=True)
    if was_there:
        return None
    if not had_branch:
        return f"Your worktree and branch were removed. You have new ones in {folder}, made from the goal's target."
    return (
        f"Your worktree {folder} was deleted, and has been checked out again. "
        "What you had committed or staged is there; check for the rest, and for what the set-up installs."
    )


def set_up(team: TeamFolder, name: str, progress: Progress) -> str | None:
    """Sets the teammate's worktree up, if it is new or a manifest has changed. Returns what it must be told."""
    checkout = checkout_of(team, name)
    if checkout is None or not worktrees.is_intact(checkout.path):
        return None
    # The lead and shared-tree teammates have one checkout between them.
    with progress.holding_one_of([gitdir.git_dir(checkout.path) / "claws-set-up.lock"], "another agent's set-up"):
        return _set_up(team, name, checkout, progress)


def _set_up(team: TeamFolder, name: str, checkout: Checkout, progress: Progress) -> str | None:
    locks.clear_stale(checkout.path)
    before = checkout.environment
    try:
        plan = checkout.plan(name)
        if plan.fingerprint == before.fingerprint:
            checkout.note_manifests(plan)
            return None
        if plan.command and checkout.path == team.worktree(name):
            with build_artifacts.record_build_artifacts(team, name):
                failure = checkout.set_up(name, plan, progress)
        else:
            failure = checkout.set_up(name, plan, progress)
    except (ClawsError, OSError) as error:
        problem = explain(error)
        events.record(team, name, EventKind.WORKTREE_FAILED, f"did not finish setting up its worktree: {problem}")
        return f"Your worktree is not set up, and may be half installed: {problem} Your next task tries again."
    if failure:
        return _report(team, name, failure)
    if before.fingerprint and plan.command:
        return f"The project's dependencies changed, so `{one_line(plan.command)}` was run in your worktree."
    return None


def _report(team: TeamFolder, name: str, failure: FailedSetUp) -> str:
    """Tells the lead and the user. Returns what the teammate is told."""
    finished = failure.finished
    output = head_and_tail(commands.output_of(finished), _MAX_QUOTED_CHARACTERS)
    events.record(team, name, EventKind.WORKTREE_FAILED, f"could not set up its worktree: {finished.verdict}")
    for listener in (LEAD, USER):
        shown = classification.for_reader(team, listener, finished.level, output)
        text = f"In {name}'s worktree: {failure} {name} goes on without it.\n\n{shown}"
        mail.notify(team, listener, text, once=f"set-up:{name}:{failure.plan.fingerprint}")
    return f"{failure} What it installs may be missing; fix the cause and run it yourself if you need it.\n\n{output}"
