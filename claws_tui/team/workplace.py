"""Where a teammate works: a worktree of its own, or a folder of the shared tree."""

from dataclasses import dataclass
from pathlib import Path

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError
from claws_tui.repo import furnishing, git, layout, locks, worktrees
from claws_tui.state import agents, events, files
from claws_tui.state.branch_marks import marks_file
from claws_tui.state.events import EventKind
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.state.roster import roster_file
from claws_tui.team import checking, classification, leftovers, mail
from claws_tui.team.commands import Watch
from claws_tui.team.settings import settings_for
from claws_tui.text import head_and_tail, listing, one_line


@dataclass(frozen=True)
class Workplace:
    folder: Path
    notes: tuple[str, ...] = ()


def check_cwd(team: TeamFolder, cwd: str) -> Path:
    """`cwd` as a path relative to the workspace."""
    folder = (team.workspace / cwd.replace("\0", "?")).resolve()
    if not folder.is_relative_to(team.workspace) or not folder.is_dir():
        raise ClawsError(f"The cwd '{one_line(cwd)}' is not a folder inside the workspace {team.workspace}.")
    inside = folder.relative_to(team.workspace)
    if not {".git", ".thclaws", WORKTREES}.isdisjoint(inside.parts):
        raise ClawsError(f"The cwd '{one_line(cwd)}' is git's or claws' own. For a worktree, use isolation 'worktree'.")
    return inside


def make_worktree(team: TeamFolder, name: str) -> Workplace:
    """Make the teammate's worktree, or find the one that it had."""
    notes, workspace, folder = [], team.workspace, team.worktree(name)
    member = roster_file(team).get().member(name)
    # thClaws, which shares the roster, leaves no mark on the worktrees that it makes.
    is_its_own = bool(member and member.cwd and (workspace / member.cwd).is_relative_to(folder))
    was_there = worktrees.is_whole(folder)
    team.prepare()
    with files.locked(team.path / "git.lock"):
        if worktrees.ensure_repository(workspace):
            notes.append("The workspace had no commit, so it was given a repository with an empty first one.")
    is_new = worktrees.ensure_worktree(workspace, folder, team.branch(name), adopt=is_its_own)
    if is_new:
        marks_file(team, name).update(target=git.current_branch(workspace))
    if not was_there:
        notes += furnishing.fill_submodules(workspace, folder)
        notes += furnishing.copy_ignored(workspace, folder, settings_for(team).worktree_copy)
    if is_new and (lacking := git.changed_paths(workspace)):
        notes.append(f"Its worktree starts from HEAD, so it lacks the uncommitted changes to: {listing(lacking)}.")
    return Workplace(folder, tuple(notes))


def restore(team: TeamFolder, name: str) -> str | None:
    """If the teammate's worktree was deleted, check its branch out again and say so."""
    if not agents.profile_file(team, name).get().worktree or worktrees.is_whole(team.worktree(name)):
        return None
    had_branch = layout.is_checkout(team.workspace) and git.tip(team.workspace, team.branch(name))
    was_there = (team.worktree(name) / ".git").exists()
    make_worktree(team, name)
    agents.working_folder(team, name).mkdir(parents=True, exist_ok=True)
    if was_there:
        return None
    if not had_branch:
        return f"Your worktree and branch were removed. You have new ones in {team.worktree(name)}, made from HEAD."
    return (
        f"Your worktree {team.worktree(name)} was deleted, and has been checked out again. "
        "What you had committed or staged is there; check for the rest, and for what worktree.setup installs."
    )


def set_up(team: TeamFolder, name: str, watch: Watch) -> str | None:
    """Run what a new worktree needs, once, before the teammate's first turn. Returns what it must be told."""
    folder, command = team.worktree(name), settings_for(team).worktree_setup
    locks.clear_stale(folder)
    done = layout.git_dir(folder) / worktrees.SET_UP
    if not command or done.exists():
        return None
    try:
        with leftovers.noting_litter(team, name, leftovers.uncommitted(team, name)):
            finished = checking.run(team, name, command, folder, watch)
    except ClawsError as error:
        return f"Your worktree is not set up: {error}"
    if finished.ok:
        done.touch()
        return None
    problem = f"worktree.setup (`{one_line(command)}`) failed in {name}'s worktree: {finished.verdict}."
    output = head_and_tail(checking.output_of(finished), 2000)
    events.record(team, name, EventKind.WORKTREE_FAILED, f"could not set up its worktree: {finished.verdict}")
    for listener in (LEAD, USER):
        once = f"set-up:{name}:{layout.git_dir(folder).joinpath('gitdir').stat().st_mtime_ns}"
        shown = classification.for_reader(team, listener, finished.level, output)
        mail.notify(team, listener, f"{problem} {name} goes on without it.\n\n{shown}", once=once)
    done.touch()
    return f"{problem} What it installs may be missing; fix the cause and run it yourself if you need it.\n\n{output}"
