"""Makes commits and merges in git's object store, where no checkout or index is touched."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.errors import ClawsError
from claws_tui.repo import git, git_version, gitdir, scratch_merge, unfit_files
from claws_tui.text import one_line

# The first git with `merge-tree --write-tree`.
_MERGE_TREE_VERSION = (2, 38)


@dataclass(frozen=True)
class MergeResult:
    """The result of a merge. The tree's files have conflict markers where there are `conflicts`."""

    tree: str
    conflicts: tuple[str, ...]


def merge(folder: Path, ours: str, theirs: str) -> MergeResult:
    """Merges two commits, and changes no branch and nobody's checkout."""
    version = git_version.installed()
    if version is not None and version < _MERGE_TREE_VERSION:
        git_version.refuse_if_too_old()
        tree, conflicts = scratch_merge.merge(folder, ours, theirs)
    else:
        tree, conflicts = _merge_tree(folder, ours, theirs)
    if conflicts is None:
        return MergeResult(tree, ())
    # A clash of renamed folders is a conflict in no one file.
    return MergeResult(tree, tuple(dict.fromkeys(conflicts)) or ("(a renamed folder)",))


def _merge_tree(folder: Path, ours: str, theirs: str) -> tuple[str, list[str] | None]:
    """Returns the merged tree, and the paths in conflict or None for a clean merge."""
    output = git.run_unchecked(folder, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    tree, *conflicts = git.split(output.out) or [""]
    if output.code not in (0, 1) or not gitdir.is_commit_id(tree):
        raise ClawsError(f"git could not try the merge: {one_line(output.err, 400)}")
    return tree, conflicts if output.code else None


def temp_commit(folder: Path, tree: str, parents: Sequence[str], message: str) -> str:
    """Makes a commit for claws' own use, which joins no branch."""
    links = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    return git.run(folder, "commit-tree", "--no-gpg-sign", tree, *links, env=git.CLAWS_IDENTITY, stdin=message)


def commit(folder: Path, tree: str, parents: Sequence[str], message: str) -> str:
    """Makes a commit for a branch, in the user's name. It is signed if the user signs and the key is at hand."""
    arguments = [tree, *(word for parent in parents for word in ("-p", parent))]
    env = git.identity(folder)
    if git.signs_commits(folder):
        signed = git.run_unchecked(folder, "commit-tree", "-S", *arguments, env=env, stdin=message + "\n")
        if signed.code == 0:
            return signed.out
    return git.run(folder, "commit-tree", *arguments, env=env, stdin=message + "\n")


def differences(folder: Path, before: str, after: str) -> dict[str, str]:
    """Returns each path that differs, with A if it was added, D if it was deleted, and another letter otherwise."""
    fields = git.split(git.run(folder, "diff-tree", "-r", "-z", "--name-status", "--no-renames", before, after, "--"))
    return dict(zip(fields[1::2], fields[::2], strict=True))


@contextlib.contextmanager
def spare_index(copy_of: Path | None = None, inside: Path | None = None) -> Iterator[dict[str, str]]:
    """Yields the variable that points git at an index to throw away: an empty one, or a copy of a checkout's."""
    with tempfile.TemporaryDirectory(prefix="claws-index-", dir=inside) as place:
        if copy_of:
            # Git tells from the index's own time which of its entries it cannot trust.
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(gitdir.git_dir(copy_of) / "index", f"{place}/index")
        yield {"GIT_INDEX_FILE": f"{place}/index"}


def staged(folder: Path) -> str | None:
    """Returns the tree in the checkout's index, or None while the index holds conflicts."""
    with spare_index(folder) as env:
        return git.run_unchecked(folder, "write-tree", env=env).out or None


def on_disk(folder: Path) -> str:
    """Returns the tree of the checkout's files as they are, untracked ones included, but not unfit ones."""
    unfit = [each.path for each in unfit_files.find(folder, git.changed_paths(folder))]
    with spare_index(folder) as env:
        # Git looks at no file that is marked skip-worktree, nor, without a real refresh, assume-unchanged.
        skipped = (entry[2:] for entry in git.split(git.run(folder, "ls-files", "-z", "-t")) if entry[0] == "S")
        if present := git.joined(path for path in skipped if os.path.lexists(folder / path)):
            git.run(folder, "update-index", "--no-skip-worktree", "-z", "--stdin", env=env, stdin=present)
        git.run_unchecked(folder, "update-index", "-q", "--unmerged", "--really-refresh", env=env)
        git.stage_all(folder, env, without=unfit)
        return git.run(folder, "write-tree", env=env)


def stage(folder: Path, base: str | None, paths: Collection[str], env: dict[str, str]) -> None:
    """Fills the index that `env` names with `base`, but with `paths` as they are on disk."""
    git.run(folder, "read-tree", base or "--empty", env=env)
    present = [path for path in paths if os.path.islink(folder / path) or os.path.isfile(folder / path)]
    gone = set(paths).difference(present)
    git.run(folder, "update-index", "--force-remove", "-z", "--stdin", env=env, stdin=git.joined(gone))
    git.run(folder, "update-index", "--add", "--replace", "-z", "--stdin", env=env, stdin=git.joined(present))


def with_paths(folder: Path, base: str | None, paths: Collection[str]) -> str:
    """Returns the tree of `base`, but with `paths` as they are on disk."""
    with spare_index() as env:
        stage(folder, base, paths, env)
        return git.run(folder, "write-tree", env=env)


def with_paths_from(folder: Path, base: str, source: str, paths: Collection[str]) -> str:
    """Returns the tree `base`, but with `paths` as the commit `source` has them."""
    with spare_index() as env:
        git.run(folder, "read-tree", base, env=env)
        arguments = ("reset", "--quiet", source, "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run(folder, "--literal-pathspecs", *arguments, env=env, stdin=git.joined(paths))
        return git.run(folder, "write-tree", env=env)


def write_out(folder: Path, tree: str, changes: dict[str, str]) -> None:
    """Writes these `differences` to disk, from `tree`. The caller has seen that nothing of value is in the way."""
    for path in (folder / path for path, kind in changes.items() if kind == "D"):
        _remove_with_empty_folders(path)
    with spare_index() as env:
        git.run(folder, "read-tree", tree, env=env)
        wanted = git.joined(path for path, kind in changes.items() if kind != "D")
        git.run(folder, "checkout-index", "--force", "-z", "--stdin", env=env, stdin=wanted)


def _remove_with_empty_folders(path: Path) -> None:
    try:
        path.unlink()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        # The file is gone already, or the path is a submodule's folder, which stays.
        return
    except OSError as error:
        diagnostics.log_failure("remove a file that the change deletes", error)
        return
    # This fails if the folder still holds anything.
    with contextlib.suppress(OSError):
        os.removedirs(path.parent)


def blocking_files(folder: Path, changes: dict[str, str]) -> dict[str, list[str]]:
    """Returns, for each added path, the files that writing it would destroy. Git would overwrite an ignored one."""
    found = {}
    for path in (path for path, kind in changes.items() if kind == "A"):
        parents = [str(parent) for parent in reversed(Path(path).parents[:-1])]
        if blocking := next((each for each in [*parents, path] if not is_folder(folder / each)), None):
            there = [blocking] if os.path.lexists(folder / blocking) else []
        else:
            there = [str(each.relative_to(folder)) for each in (folder / path).rglob("*") if not is_folder(each)]
        if doomed := [each for each in there if changes.get(each) != "D"]:
            found[path] = doomed
    return found


def is_folder(path: Path) -> bool:
    """Returns whether `path` is a folder, and not a link to one."""
    return os.path.isdir(path) and not os.path.islink(path)
