"""Finds a repository's default branch."""

from pathlib import Path

from claws_tui.repo import git

_REMOTE_BRANCHES = "refs/remotes/origin/"


def name(workspace: Path) -> str | None:
    """Returns the branch that origin/HEAD names, else the first of init.defaultBranch, main and master that exists.

    None if there is no such branch, or no repository.
    """
    remote_head = git.run_unchecked(workspace, "symbolic-ref", "--quiet", f"{_REMOTE_BRANCHES}HEAD").out
    if remote_head.startswith(_REMOTE_BRANCHES):
        return remote_head.removeprefix(_REMOTE_BRANCHES)
    configured = git.run_unchecked(workspace, "config", "--get", "init.defaultBranch").out
    for branch in (configured, "main", "master"):
        if branch and git.resolve(workspace, f"refs/heads/{branch}"):
            return branch
    return None
