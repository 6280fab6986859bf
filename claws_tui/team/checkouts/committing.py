"""Commits a task's work: all that is left in a worktree, and only the agent's own files in the shared tree.

The work is staged, the pre-commit hook has its say, the result is checked, and only then is it committed.
"""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from claws_tui.errors import ClawsError, CommandFailedError
from claws_tui.repo import branch_update, git, gitdir, locks, submodules, trees, unfit_files
from claws_tui.state.authorship import FileAuthorship
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import shared_tree
from claws_tui.state.levels import level_of_agent
from claws_tui.state.tasks import Task, details_file
from claws_tui.team.checkouts import authorship, build_artifacts
from claws_tui.team.execution import commands, sandbox_policy
from claws_tui.team.execution.commands import Progress
from claws_tui.text import head_and_tail, listing, one_line, plain

# How often the work is staged and checked afresh when somebody commits to the shared tree during the check.
ATTEMPTS = 3
_CONFLICT_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)
_LATER_HOOKS = ("prepare-commit-msg", "commit-msg", "post-commit")

Checker = Callable[[str], None]
"""Checks a commit, and raises ClawsError if the work must not be committed."""


@dataclass(frozen=True)
class SharedCommit:
    # The newest commit that holds the agent's files.
    commit: str | None
    notes: Sequence[str]
    # Some of the work that was checked could not be committed.
    is_partial: bool = False
    # claws made `commit` just now, so it holds nothing but the agent's files.
    is_new: bool = False


def message_for(team: TeamFolder, task: Task, name: str, summary: str | None) -> str:
    """Returns the commit message. Every agent can read the log, so classified text stays out of it."""
    if level_of_agent(team, name).rank or details_file(team, task.id).get().level.rank:
        return f"Complete task #{task.id}\n\nBy {name}."
    return message_of(task.subject, summary or "", f"Task #{task.id}, by {name}.")


def message_of(subject: str, body: str, last_line: str) -> str:
    return "\n\n".join(filter(None, [one_line(subject, 72), head_and_tail(plain(body).strip(), 4000), last_line]))


def check_worktree(team: TeamFolder, name: str) -> None:
    """Refuses a worktree whose files cannot be committed to the teammate's branch as they are."""
    folder = team.worktree(name)
    locks.clear_stale(folder)
    operation = gitdir.operation(folder)
    if operation not in (None, "merge"):
        raise ClawsError(f"A {operation} is in progress in {folder}. Finish it, then complete the task.")
    # `git stash pop` leaves conflicts with no operation in progress.
    if operation or branch_update.unresolved(folder):
        _refuse_conflict_markers(folder)
    if nested := unfit_files.fit_paths(folder, submodules.new_nested_repositories(team.workspace, folder)):
        raise ClawsError(
            f"These are git repositories of their own, so their files cannot be committed: {listing(nested)}. "
            "If one is part of the work, remove its .git folder and `git rm --cached --force --ignore-unmatch` it. "
            "If not, ignore it or make it a submodule. Then complete the task again."
        )
    _return_to_branch(folder, team.branch(name))


def _refuse_conflict_markers(folder: Path) -> None:
    changed = [path for path in unfit_files.fit_paths(folder, git.changed_paths(folder)) if (folder / path).is_file()]
    marked = [path for path in changed if _CONFLICT_MARKER.search((folder / path).read_bytes())]
    if marked:
        raise ClawsError(f"These still hold conflict markers: {listing(marked)}. Resolve them, then complete it.")


def _return_to_branch(folder: Path, branch: str) -> None:
    """Moves the branch to a worktree that has only gone ahead of it. Refuses one that has gone elsewhere."""
    # Reading the file saves starting git in the usual case.
    if gitdir.head_name(folder) == branch or git.current_branch(folder) == branch:
        return
    head = git.tip(folder) or "HEAD"
    tip = git.tip(folder, branch)
    if gitdir.operation(folder) or (tip and not git.contains(folder, head, tip)):
        raise ClawsError(
            f"The worktree has left {branch}. Commit, then run `git switch {branch}` and `git merge {head[:12]}` "
            "(or your newest commit), and complete the task again."
        )
    with branch_update.changing(folder):
        git.run(folder, "switch", "--quiet", "--force-create", branch)


def commit_worktree(
    team: TeamFolder, name: str, message: str, leave: Collection[str], check: Checker | None, progress: Progress
) -> None:
    """Commits everything but unfit files and the paths in `leave`, once it has passed `check`."""
    folder = team.worktree(name)
    with branch_update.changing(folder):
        build_artifacts.stage_work(folder, leave)
        if not (gitdir.operation(folder) or _has_staged_changes(folder, "HEAD", {})):
            return
        run_pre_commit_hook(team, name, folder, {}, progress)
        candidate = _as_commit(folder, git.run(folder, "write-tree"), "HEAD") if check else None
    if check and candidate:
        check(candidate)
    with branch_update.changing(folder):
        _commit(team, name, folder, message, {}, progress)


def commit_shared(
    team: TeamFolder,
    name: str,
    written: dict[str, FileAuthorship],
    message: str,
    check: Checker | None,
    progress: Progress,
) -> SharedCommit:
    """Commits what the agent wrote in the shared tree, once it has passed `check`."""
    workspace = shared_tree(team)
    with branch_update.changing(workspace):
        changed = set(git.changed_paths(workspace))
    unfit = unfit_files.find(workspace, changed.intersection(written))
    written = {path: written[path] for path in unfit_files.without(written, unfit)}
    mixed = sorted(path for path, entry in written.items() if entry.mixed and path in changed)
    also_the_users = [path for path in mixed if not written[path].doubtful]
    doubtful = [path for path in mixed if written[path].doubtful]
    paths = sorted(changed.intersection(written).difference(mixed))
    notes = [unfit_files.left_out_note(unfit)] if unfit else []
    if also_the_users:
        notes.append(f"Not committed, since the user has changed them too: {listing(also_the_users)}.")
    if doubtful:
        notes.append(f"Not committed, since the user may have saved them while tests ran: {listing(doubtful)}.")
    operation = gitdir.operation(workspace)
    if paths and operation:
        notes.append(f"Not committed, since a {operation} is in progress there: {listing(paths)}.")
        return SharedCommit(None, notes, is_partial=True)
    is_new = _commit_paths(team, name, paths, also_the_users, message, check, progress)
    if is_new:
        notes.append(f"Committed in the shared tree: {listing(paths)}.")
    own = {path: entry for path, entry in written.items() if path not in mixed and not entry.doubtful}
    return SharedCommit(_latest_commit(team, own), notes, is_partial=bool(also_the_users), is_new=is_new)


def _commit_paths(
    team: TeamFolder,
    name: str,
    paths: list[str],
    left_out: list[str],
    message: str,
    check: Checker | None,
    progress: Progress,
) -> bool:
    """Returns whether there was anything to commit. The check also sees `left_out`, which the work may need."""
    workspace = shared_tree(team)
    branch = git.current_branch(workspace)
    for _ in range(ATTEMPTS):
        # The user's own index is not used, so what they have staged stays staged and out of the commit.
        with trees.spare_index(inside=gitdir.git_dir(workspace)) as index:
            with branch_update.changing(workspace):
                if git.current_branch(workspace) != branch:
                    raise ClawsError("The user switched branches during the check. Complete the task again.")
                head = git.tip(workspace)
                trees.stage(workspace, head, paths, index)
                has_changes = bool(paths) and (head is None or _has_staged_changes(workspace, head, index))
                if has_changes:
                    with authorship.keep_authorship(team, name):
                        run_pre_commit_hook(team, name, workspace, index, progress)
            if check:
                tree = trees.with_paths(workspace, git.run(workspace, "write-tree", env=index), left_out)
                check(_as_commit(workspace, tree, head))
            with branch_update.changing(workspace):
                has_moved = (git.current_branch(workspace), git.tip(workspace)) != (branch, head)
                if has_moved or (paths and gitdir.operation(workspace)):
                    continue
                if has_changes:
                    _commit(team, name, workspace, message, index, progress)
                branch_update.unstage(workspace, paths)
                return has_changes
    raise ClawsError("The shared tree's branch kept moving during the check. Complete the task again.")


def _has_staged_changes(folder: Path, head: str, index: dict[str, str]) -> bool:
    return git.run_unchecked(folder, "diff-index", "--cached", "--quiet", head, "--", env=index).code != 0


def _as_commit(folder: Path, tree: str, parent: str | None) -> str:
    return trees.temp_commit(folder, tree, [parent] if parent else [], "Work to be checked")


def _latest_commit(team: TeamFolder, written: dict[str, FileAuthorship]) -> str | None:
    """Returns the newest commit to these files since they were written, which the agent may have made itself."""
    head = git.tip(shared_tree(team))
    if not written or head is None:
        return None
    base = next(iter(written.values())).base
    since = [f"^{base}"] if base else []
    arguments = ("--literal-pathspecs", "rev-list", "-1", head, *since, "--", *list(written)[:500])
    return git.run_unchecked(team.workspace, *arguments).out or None


def run_pre_commit_hook(team: TeamFolder, name: str, folder: Path, index: dict[str, str], progress: Progress) -> None:
    hook = git.hooks_folder(folder) / "pre-commit"
    if os.access(hook, os.X_OK):
        _run_confined(team, name, folder, [str(hook)], index, progress)


def _commit(team: TeamFolder, name: str, folder: Path, message: str, index: dict[str, str], progress: Progress) -> None:
    """Commits the index, with every hook but pre-commit, which has run already."""
    arguments = ["--quiet", "--allow-empty", "--cleanup=whitespace", "-m", message]
    hooks_folder = git.hooks_folder(folder)
    hooks = [hooks_folder / each for each in _LATER_HOOKS if os.access(hooks_folder / each, os.X_OK)]
    if not hooks:
        git.commit(folder, *arguments, env=index)
        return
    with tempfile.TemporaryDirectory(dir=sandbox_policy.make_temp_folder(team, name)) as stand_ins:
        for hook in hooks:
            # Not a link: a hook finds its helpers from its own path.
            Path(stand_ins, hook.name).write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n'))
            Path(stand_ins, hook.name).chmod(0o700)
        command = ["git", "-c", f"core.hooksPath={stand_ins}", "commit", "--no-gpg-sign", *arguments]
        _run_confined(team, name, folder, command, index, progress)
    if git.signs_commits(folder):
        # The sandbox keeps gpg from its own folder. If the key is not at hand here either, the commit stays unsigned.
        options = ("--amend", "--only", "--no-edit", "--allow-empty", "--cleanup=verbatim")
        git.run_unchecked(folder, "commit", *options, env=index | git.identity(folder))


def _run_confined(
    team: TeamFolder, name: str, folder: Path, command: list[str], index: dict[str, str], progress: Progress
) -> None:
    """Hooks are programs that an agent may have written, so they run as its own commands do."""
    finished = commands.run(
        team, name, shlex.join(command), folder, env=index | git.identity(folder), progress=progress
    )
    if not finished.ok:
        raise CommandFailedError(
            f"The repository's commit hooks refused the commit ({finished.verdict}), so the task stays open. "
            "Fix what they report, or commit your files yourself, then complete it again.",
            commands.output_of(finished),
        )
