"""Reads the state of a checkout from git's own files, without starting git."""

import os
import re
from pathlib import Path

from claws_tui import diagnostics

_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def read(path: Path) -> str:
    """Returns the text of one of git's files, which is empty if there is no such file."""
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""
    except OSError as error:
        diagnostics.log_failure("read one of git's files", error)
        return ""


def is_checkout(folder: Path) -> bool:
    return (git_dir(folder) / "HEAD").exists()


def git_dir(folder: Path) -> Path:
    """Returns the folder of this checkout's own HEAD and index."""
    link = read(folder / ".git")
    return (folder / link.removeprefix("gitdir: ")).resolve() if link else folder / ".git"


def common_dir(folder: Path) -> Path:
    """Returns the folder of the objects and branches, which all of a repository's worktrees share."""
    own = git_dir(folder)
    shared = read(own / "commondir")
    return (own / shared).resolve() if shared else own


def is_commit_id(text: str) -> bool:
    return _COMMIT.fullmatch(text) is not None


def has_plain_refs(folder: Path) -> bool:
    """Returns whether refs are stored as files, and not in the reftable format."""
    return not (common_dir(folder) / "reftable").exists()


def read_ref(folder: Path, ref: str) -> str | None:
    """Returns the commit of HEAD or of a full ref name, loose or packed."""
    common = common_dir(folder)
    value = read(git_dir(folder) / ref if ref == "HEAD" else common / ref)
    if value.startswith("ref: "):
        ref = value.removeprefix("ref: ")
        value = read(common / ref)
    if not value:
        packed = read(common / "packed-refs") + "\n"
        end = packed.find(f" {ref}\n")
        value = packed[:end].rpartition("\n")[2] if end > 0 else ""
    return value if is_commit_id(value) else None


def head_name(folder: Path) -> str:
    """Returns the branch that is checked out, or else the start of the commit's id."""
    head = read(git_dir(folder) / "HEAD")
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:8]


def operation(folder: Path) -> str | None:
    """Returns the merge, rebase or the like that is under way in this checkout."""
    own = git_dir(folder)
    return next((name for file, name in _OPERATIONS.items() if (own / file).exists()), None)


def rebasing(folder: Path) -> str | None:
    """Returns the branch that this checkout is rebasing. Git shows the checkout as detached meanwhile."""
    names = (read(git_dir(folder) / kind / "head-name") for kind in ("rebase-merge", "rebase-apply"))
    return next((name.removeprefix("refs/heads/") for name in names if name), None)
