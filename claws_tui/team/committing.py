"""Committing a task's work: all that is left in a worktree, and only the agent's own files in the shared tree."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path

from claws_tui.errors import ClawsError, CommandFailedError
from claws_tui.repo import furnishing, git, layout, locks, moving, trees
from claws_tui.state.authorship import Written
from claws_tui.state.folder import TeamFolder
from claws_tui.state.taint import taint_of
from claws_tui.state.tasks import Task, details_file
from claws_tui.team import checking, commands, shared_edits
from claws_tui.team.commands import Watch
from claws_tui.text import head_and_tail, listing, one_line, plain

_CONFLICT_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


def message_for(team: TeamFolder, task: Task, name: str, summary: str | None) -> str:
    # Every agent can read the log.
    if taint_of(team, name).rank or details_file(team, task.id).get().level.rank:
        return f"Complete task #{task.id}\n\nBy {name}."
    body = head_and_tail(plain(summary or "").strip(), 4000)
    return "\n\n".join(filter(None, [one_line(task.subject, 72), body, f"Task #{task.id}, by {name}."]))


def check_worktree(team: TeamFolder, name: str) -> None:
    """Refuse a worktree whose files cannot be committed to the teammate's branch as they are."""
    folder, branch = team.worktree(name), team.branch(name)
    locks.clear_stale(folder)
    if (operation := layout.operation(folder)) not in (None, "merge"):
        raise ClawsError(f"A {operation} is in progress in {folder}. Finish it, then complete the task.")
    # `git stash pop` leaves conflicts with no operation in progress.
    if operation or moving.unresolved(folder):
        touched = [folder / path for path in git.changed_paths(folder) if (folder / path).is_file()]
        if marked := [str(path.relative_to(folder)) for path in touched if _CONFLICT_MARKER.search(path.read_bytes())]:
            raise ClawsError(f"These still hold conflict markers: {listing(marked)}. Resolve them, then complete it.")
    if nested := furnishing.new_nested_repositories(team.workspace, folder):
        raise ClawsError(
            f"These are git repositories of their own, so their files cannot be committed: {listing(nested)}. "
            "If one is part of the work, remove its .git folder and `git rm --cached --force --ignore-unmatch` it. "
            "If not, ignore it or make it a submodule. Then complete the task again."
        )
    if (
        layout.read(layout.git_dir(folder) / "HEAD") == f"ref: refs/heads/{branch}"
        or git.current_branch(folder) == branch
    ):
        return
    head, tip = git.tip(folder) or "HEAD", git.tip(folder, branch)
    if operation or (tip and not git.contains(folder, head, tip)):
        raise ClawsError(
            f"The worktree has left {branch}. Commit, then run `git switch {branch}` and `git merge {head[:12]}` "
            "(or your newest commit), and complete the task again."
        )
    # It only went ahead of its branch, so the branch can follow.
    with moving.changing(folder):
        git.run(folder, "switch", "--quiet", "--force-create", branch)


def commit_worktree(team: TeamFolder, name: str, message: str, leave: Collection[str], watch: Watch) -> None:
    """Commit everything but the paths in `leave`."""
    folder = team.worktree(name)
    with moving.changing(folder):
        git.stage_all(folder)
        moving.unstage(folder, list(leave))
        if layout.operation(folder) or git.attempt(folder, "diff-index", "--cached", "--quiet", "HEAD", "--").code:
            _commit(team, name, folder, message, {}, watch)


def commit_shared(
    team: TeamFolder, name: str, written: dict[str, Written], message: str, watch: Watch
) -> tuple[str | None, list[str]]:
    """Commit what the agent wrote in the shared tree. Returns the commit that holds it, and notes."""
    workspace, notes = team.workspace, []
    with moving.changing(workspace):
        changed = set(git.changed_paths(workspace))
        theirs = sorted(path for path, entry in written.items() if entry.mixed and path in changed)
        if shared := [path for path in theirs if not written[path].doubtful]:
            notes.append(f"Not committed, since the user has changed them too: {listing(shared)}.")
        if doubtful := [path for path in theirs if written[path].doubtful]:
            notes.append(f"Not committed, since the user may have saved them while tests ran: {listing(doubtful)}.")
        paths = sorted(changed.intersection(written).difference(theirs))
        if paths and (operation := layout.operation(workspace)):
            return None, [*notes, f"Not committed, since a {operation} is in progress there: {listing(paths)}."]
        head = git.tip(workspace)
        with trees.spare_index(inside=layout.git_dir(workspace)) as env:
            trees.stage(workspace, head, paths, env)
            if paths and (not head or git.attempt(workspace, "diff-index", "--cached", "--quiet", head, env=env).code):
                try:
                    _commit(team, name, workspace, message, env, watch)
                finally:
                    shared_edits.restamp(team, paths)
                notes.append(f"Committed in the shared tree: {listing(paths)}.")
        moving.unstage(workspace, paths)
        own = {path: entry for path, entry in written.items() if path not in theirs and not entry.doubtful}
        return _latest_commit(team, own), notes


def _latest_commit(team: TeamFolder, written: dict[str, Written]) -> str | None:
    """The newest commit to these files since they were written, which the agent may have made itself."""
    if not written or not (head := git.tip(team.workspace)):
        return None
    since = [f"^{base}" for base in [next(iter(written.values())).base] if base]
    arguments = ("--literal-pathspecs", "rev-list", "-1", head, *since, "--", *list(written)[:500])
    return git.attempt(team.workspace, *arguments).out or None


def _commit(team: TeamFolder, name: str, folder: Path, message: str, env: dict[str, str], watch: Watch) -> None:
    arguments = ["--quiet", "--cleanup=whitespace", "-m", message]
    if not git.has_commit_hooks(folder):
        git.commit(folder, *arguments, env=env)
        return
    # Hooks are programs that an agent may have written, so they run as its own commands do.
    command, env = shlex.join(["git", "commit", "--no-gpg-sign", *arguments]), env | git.identity(folder)
    finished = commands.run(team, name, command, folder, timeout=checking.TIMEOUT_SECONDS, env=env, watch=watch)
    if not finished.ok:
        raise CommandFailedError(
            f"The repository's commit hooks refused the commit ({finished.verdict}), so the task stays open. "
            "Fix what they report, or commit your files yourself, then complete it again.",
            checking.output_of(finished),
        )
    if git.signs_commits(folder):
        # The sandbox keeps gpg from its own folder. If the key is not at hand here either, the commit stays unsigned.
        git.attempt(folder, "commit", "--amend", "--only", "--no-edit", "--allow-empty", "--cleanup=verbatim", env=env)
