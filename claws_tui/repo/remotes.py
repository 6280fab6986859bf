"""A repository's remotes: which one a branch goes to, where that is hosted, and pushing to it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from claws_tui.errors import ClawsError, CommandFailedError
from claws_tui.redaction import without_secrets
from claws_tui.repo import git
from claws_tui.text import head_and_tail, listing

_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>.+)")
_SCP_STYLE = re.compile(r"(?:[^/@]*@)?(?P<host>[\w.-]+):(?!//)(?P<path>.+)")


@dataclass(frozen=True)
class Address:
    """Where a repository is on the web. It holds no user name or password."""

    host: str
    # Such as "owner/name".
    path: str

    @property
    def url(self) -> str:
        return f"https://{self.host}/{self.path}"


def _setting(workspace: Path, key: str) -> str:
    return git.run_unchecked(workspace, "config", "--get", key).out


def names(workspace: Path) -> list[str]:
    return git.run(workspace, "remote").splitlines()


def upstream_of(workspace: Path, branch: str) -> str | None:
    """Returns the remote that `branch` pulls from. None if it follows no branch, or a local one."""
    remote = _setting(workspace, f"branch.{branch}.remote")
    return None if remote in ("", ".") else remote


def for_pushing(workspace: Path, branch: str) -> str:
    """Returns the remote that git would push `branch` to."""
    chosen = _setting(workspace, f"branch.{branch}.pushRemote") or _setting(workspace, "remote.pushDefault")
    if remote := chosen or upstream_of(workspace, branch):
        return remote
    known = names(workspace)
    if not known:
        raise ClawsError("This repository has no remote to push to. Add one with `git remote add origin URL`.")
    if "origin" in known:
        return "origin"
    if len(known) > 1:
        raise ClawsError(
            f"There are several remotes ({listing(known)}), and none is origin. "
            "Choose one with `git config remote.pushDefault NAME`."
        )
    return known[0]


def tip(workspace: Path, remote: str, branch: str) -> str | None:
    """Returns the commit that the remote's branch had at the last fetch or push."""
    return git.resolve(workspace, f"refs/remotes/{remote}/{branch}")


def head_branch(workspace: Path, remote: str) -> str | None:
    """Returns the remote's default branch, if git has recorded it."""
    prefix = f"refs/remotes/{remote}/"
    return git.run_unchecked(workspace, "symbolic-ref", "--quiet", f"{prefix}HEAD").out.removeprefix(prefix) or None


def address(workspace: Path, remote: str) -> Address | None:
    """Returns where the remote is hosted. None if it is a folder."""
    # Git's settings may have a URL in place of a remote's name.
    url = git.run_unchecked(workspace, "remote", "get-url", "--", remote).out or remote
    found = _URL.fullmatch(url) or _SCP_STYLE.fullmatch(url)
    if found is None:
        return None
    parts = found.groupdict()
    # The port of an ssh server says nothing about the web server.
    port = parts["port"] if parts.get("scheme") in ("http", "https") else None
    return Address(parts["host"].lower() + (port or ""), parts["path"].strip("/").removesuffix(".git"))


def push(workspace: Path, remote: str, branch: str, commit: str) -> None:
    """Moves the remote's `branch` forward to `commit`, and pushes no other ref. It never forces.

    This is the user's own push, so unlike `git.run` it runs their pre-push hook, which Git LFS and secret scanners
    rely on, and git may ask for a password on their terminal.
    """
    git.load()
    command = ["git", "push", "--porcelain", "--no-follow-tags", "--", remote, f"{commit}:refs/heads/{branch}"]
    done = subprocess.run(command, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode == 0:
        return
    shown = without_secrets(remote)
    if b"\t[rejected]" in done.stdout:
        raise ClawsError(
            f"The push was rejected: {branch} on {shown} has commits that yours lacks, and claws never forces. "
            f"Bring them in with `git pull {shown} {branch}` where {branch} is checked out, then try again."
        )
    output = without_secrets(os.fsdecode(done.stderr + done.stdout).strip())
    raise CommandFailedError(f"Git could not push {branch} to {shown}.", head_and_tail(output, 4000))
