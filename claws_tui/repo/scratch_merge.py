"""Trying a merge with a git that lacks `merge-tree --write-tree`, in a checkout that lasts only for that merge.

The checkout is inside the repository's git folder, and is not on git's list of worktrees. It is sparse, so git writes
only the files that steer a merge, and those in conflict.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir, locks
from claws_tui.state import atomic_io
from claws_tui.text import one_line

_CHECKED_OUT = ".gitattributes\n/.gitmodules\n"
_OPTIONS = git.config_options(
    "core.sparseCheckout=true",
    "core.sparseCheckoutCone=false",
    "index.sparse=false",
    # All checkouts share rerere's records, which a trial must neither add to nor replay.
    "rerere.enabled=false",
)
_MERGE = ("merge", "--strategy=ort", "--no-ff", "--no-commit", "--no-stat", "--no-autostash", "--no-verify-signatures")


def merge(folder: Path, ours: str, theirs: str) -> tuple[str, list[str] | None]:
    """Returns the merged tree, and the paths in conflict or None for a clean merge."""
    # In the scratch checkout, a name such as HEAD would mean another commit.
    our_commit, their_commit = git.run(folder, "rev-parse", f"{ours}^{{commit}}", f"{theirs}^{{commit}}").split()
    with _scratch_checkout(folder, our_commit) as checkout:
        # Git wants to know the committer even for a merge that makes no commit.
        env = git.CLAWS_IDENTITY | {"GIT_DIR": str(gitdir.git_dir(checkout)), "GIT_WORK_TREE": str(checkout)}
        git.run(checkout, *_OPTIONS, "read-tree", "--reset", "-u", "HEAD", env=env)
        output = git.run_unchecked(checkout, *_OPTIONS, *_MERGE, their_commit, env=env)
        if output.code == 0:
            return git.run(checkout, *_OPTIONS, "write-tree", env=env), None
        if gitdir.operation(checkout) != "merge":
            raise ClawsError(f"git could not try the merge: {one_line(output.err or output.out, 400)}")
        entries = git.split(git.run(checkout, *_OPTIONS, "ls-files", "--unmerged", "-z", env=env))
        return git.run(checkout, "rev-parse", "AUTO_MERGE", env=env), [entry.partition("\t")[2] for entry in entries]


@contextlib.contextmanager
def _scratch_checkout(folder: Path, commit: str) -> Iterator[Path]:
    """Yields an empty checkout whose HEAD is `commit`, and which shares the objects and settings of `folder`."""
    parent = locks.own_dir(folder).absolute() / "scratch-merge"
    with atomic_io.locked(parent.with_suffix(".lock")):
        parent.mkdir(exist_ok=True)
        try:
            # The name is new each time, because the git of a killed process may still be at work in the last one.
            yield _make_checkout(Path(tempfile.mkdtemp(dir=parent)), folder, commit)
        finally:
            # What cannot be removed now, or is left by a kill, goes after the next merge.
            shutil.rmtree(parent, ignore_errors=True)


def _make_checkout(checkout: Path, source: Path, commit: str) -> Path:
    git_dir = checkout / ".git"
    (git_dir / "info").mkdir(parents=True)
    (git_dir / "info" / "sparse-checkout").write_text(_CHECKED_OUT)
    (git_dir / "HEAD").write_text(f"{commit}\n")
    (git_dir / "commondir").write_bytes(os.fsencode(gitdir.common_dir(source).absolute()) + b"\n")
    # Where both sides moved a submodule, git needs its history to see whether one commit contains the other.
    modules = gitdir.git_dir(source).absolute() / "modules"
    if modules.is_dir():
        (git_dir / "modules").symlink_to(modules)
    return checkout
