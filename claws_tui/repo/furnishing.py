"""What a worktree needs that a checkout does not bring: submodules, and files that git ignores."""

import glob
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from claws_tui.repo import git, layout
from claws_tui.state.folder import WORKTREES
from claws_tui.text import listing, one_line

_NEVER_COPIED = (".git", WORKTREES, ".thclaws/state")


def submodules(folder: Path) -> dict[str, str]:
    """The path of each submodule, by name."""
    if not (folder / ".gitmodules").is_file():
        return {}
    listed = git.attempt(folder, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$").out
    entries = (entry.split("\n", 1) for entry in git.split(listed) if "\n" in entry)
    named = {key.removeprefix("submodule.").removesuffix(".path"): path for key, path in entries}
    return {name: path for name, path in named.items() if (folder / path).resolve().is_relative_to(folder.resolve())}


def new_nested_repositories(source: Path, folder: Path) -> list[str]:
    """Those in `folder` that are no submodule and that `source` lacks. Git would commit a dead link for each."""
    found = _nested_repositories(folder).difference(submodules(folder).values())
    return sorted(found - _nested_repositories(source)) if found else []


def _nested_repositories(folder: Path) -> set[str]:
    entries = git.split(git.run(folder, "ls-files", "-z", "--stage", "--others", "--exclude-standard"))
    links = {entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")}
    untracked = {entry[:-1] for entry in entries if entry.endswith("/")}
    return {path for path in links | untracked if set(path.split("/")).isdisjoint(git.LITTER)}


def fill_submodules(source: Path, folder: Path) -> list[str]:
    """Check out the submodules that `source` has, from its copies and so with no network. Returns the problems."""
    problems = []
    for name, path in submodules(folder).items():
        if not layout.is_checkout(source / path):
            continue
        if layout.is_checkout(folder / path):
            if has_own_work(source / path, folder / path):
                continue
            git.attempt(folder / path, "fetch", "--quiet", str(source / path), "HEAD")
        settings = ("protocol.file.allow=always", f"submodule.{name}.url={source / path}", "submodule.active=.")
        options = [word for setting in settings for word in ("-c", setting)]
        output = git.attempt(folder, *options, "submodule", "--quiet", "update", "--checkout", "--", path)
        if output.code:
            problems.append(f"The submodule {path} could not be checked out: {one_line(output.err, 300)}")
        else:
            problems += fill_submodules(source / path, folder / path)
    return problems


def share_submodule_commits(source: Path, folder: Path, commit: str) -> None:
    """Copy into `source`'s submodules the commits that `commit` needs of them, which only `folder`'s may have."""
    for path in submodules(folder).values():
        if layout.is_checkout(source / path) and layout.is_checkout(folder / path):
            wanted = git.attempt(folder, "rev-parse", "--verify", "--quiet", f"{commit}:{path}").out
            if wanted and not git.resolve(source / path, wanted):
                options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
                git.attempt(source / path, "fetch", *options, str(folder / path), f"{wanted}:refs/claws/work/{wanted}")
                share_submodule_commits(source / path, folder / path, wanted)


def has_own_work(source: Path, folder: Path) -> bool:
    """Whether a worktree's copy of a submodule has changes or commits that the workspace's copy lacks."""
    if not layout.is_checkout(source) or git.changed_paths(folder):
        return True
    tips = git.run(folder, "rev-list", "--no-walk", "--all")
    return "missing" in git.run(source, "cat-file", "--batch-check", stdin=tips + "\n")


def copy_ignored(source: Path, folder: Path, patterns: Sequence[str]) -> list[str]:
    """Copy what matches `patterns`, where `folder` has no newer copy. Returns the problems."""
    matches = {
        os.path.normpath(match)
        for pattern in patterns
        for match in glob.glob(pattern.lstrip("/"), root_dir=source, recursive=True, include_hidden=True)
    }
    inside = [
        path
        for path in sorted(matches)
        if Path(path).parts[:1] not in ((), ("..",)) and not any(map(Path(path).is_relative_to, _NEVER_COPIED))
    ]
    if not inside:
        return []
    untracked = git.split(git.run(source, "--literal-pathspecs", "ls-files", "-z", "--others", "--", *inside))
    # A link to a folder is listed as a file, and a nested repository as a folder.
    wanted = [path for path in untracked if not path.endswith("/")]
    ignored = set(git.split(git.attempt(folder, "check-ignore", "-z", "--stdin", stdin=git.joined(wanted)).out))
    for path in ignored:
        _copy(source / path, folder / path, folder)
    if exposed := [path for path in wanted if path not in ignored]:
        return [f"worktree.copy left out what git does not ignore there, and so would commit: {listing(exposed)}."]
    return []


def _copy(source: Path, target: Path, top: Path) -> None:
    if not target.parent.resolve().is_relative_to(top.resolve()):
        return
    if os.path.lexists(target):
        if target.lstat().st_mtime_ns >= source.lstat().st_mtime_ns:
            return
        target.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() and source.is_file() and not source.resolve().is_relative_to(top.parent.parent):
        # A relative link out of the workspace would point elsewhere from a worktree.
        target.symlink_to(source.resolve())
    else:
        shutil.copy2(source, target, follow_symlinks=False)
