"""Making and reusing a teammate's worktree."""

from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git
from claws_tui.state.folder import WORKTREES


def ensure_repository(workspace: Path) -> bool:
    """See that there is a commit to branch from. True if one had to be made."""
    if not (workspace / ".git").exists():
        git.run(workspace, "init", "--quiet")
    if git.resolve(workspace, "HEAD"):
        return False
    # Built from the empty tree, so that whatever the user has staged stays staged and out of it.
    tree = git.run(workspace, "hash-object", "-w", "-t", "tree", "/dev/null")
    commit = git.run(workspace, "commit-tree", tree, "-m", "Start the repository", env=git.identity(workspace))
    git.run(workspace, "update-ref", "HEAD", commit)
    return True


def _hide_worktrees(workspace: Path) -> None:
    exclude = workspace / git.run(workspace, "rev-parse", "--git-path", "info/exclude")
    rule = f"/{WORKTREES}/".encode()
    if not exclude.exists() or rule not in exclude.read_bytes().splitlines():
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as file:
            file.write(b"\n" + rule + b"\n")


def ensure_worktree(workspace: Path, path: Path, branch: str) -> bool:
    """Have `branch` checked out at `path`. True if the branch is new, and so starts at the workspace's HEAD."""
    _hide_worktrees(workspace)
    if (path / ".git").is_file():
        return False
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ClawsError(f"{path} exists and is not a worktree. Move it away, or choose another name.")
    if git.resolve(workspace, f"refs/heads/{branch}"):
        git.attempt(workspace, "worktree", "remove", str(path))
        git.run(workspace, "worktree", "add", "--quiet", str(path), branch)
        return False
    git.run(workspace, "worktree", "add", "--quiet", "-b", branch, str(path), "HEAD")
    return True
