"""Checks submodules out in a worktree, and brings their commits back to the workspace."""

from pathlib import Path

from claws_tui.project.ecosystems.registry import ARTIFACT_FOLDERS
from claws_tui.repo import git, gitdir
from claws_tui.text import one_line


def submodules(folder: Path) -> dict[str, str]:
    """Returns the path of each submodule, by name."""
    if not (folder / ".gitmodules").is_file():
        return {}
    listed = git.run_unchecked(
        folder, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"
    ).out
    entries = (entry.split("\n", 1) for entry in git.split(listed) if "\n" in entry)
    named = {key.removeprefix("submodule.").removesuffix(".path"): path for key, path in entries}
    return {name: path for name, path in named.items() if (folder / path).resolve().is_relative_to(folder.resolve())}


def new_nested_repositories(source: Path, folder: Path) -> list[str]:
    """Returns the repositories in `folder` that are no submodule and not in `source`. Git would commit dead links."""
    found = _nested_repositories(folder).difference(submodules(folder).values())
    return sorted(found - _nested_repositories(source)) if found else []


def _nested_repositories(folder: Path) -> set[str]:
    entries = git.split(git.run(folder, "ls-files", "-z", "--stage", "--others", "--exclude-standard"))
    links = {entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")}
    untracked = {entry[:-1] for entry in entries if entry.endswith("/")}
    return {path for path in links | untracked if set(path.split("/")).isdisjoint(ARTIFACT_FOLDERS)}


def fill_submodules(source: Path, folder: Path) -> list[str]:
    """Checks out the submodules that `source` has, from its copies and so with no network. Returns the problems."""
    problems = []
    for name, path in submodules(folder).items():
        if not gitdir.is_checkout(source / path):
            continue
        if gitdir.is_checkout(folder / path):
            if has_own_work(source / path, folder / path):
                continue
            git.run_unchecked(folder / path, "fetch", "--quiet", str(source / path), "HEAD")
        settings = ("protocol.file.allow=always", f"submodule.{name}.url={source / path}", "submodule.active=.")
        options = [word for setting in settings for word in ("-c", setting)]
        output = git.run_unchecked(folder, *options, "submodule", "--quiet", "update", "--checkout", "--", path)
        if output.code:
            problems.append(f"The submodule {path} could not be checked out: {one_line(output.err, 300)}")
        else:
            problems += fill_submodules(source / path, folder / path)
    return problems


def share_submodule_commits(source: Path, folder: Path, commit: str) -> None:
    """Copies into `source`'s submodules the commits that `commit` needs of them, which only `folder`'s may have."""
    for path in submodules(folder).values():
        if gitdir.is_checkout(source / path) and gitdir.is_checkout(folder / path):
            wanted = git.run_unchecked(folder, "rev-parse", "--verify", "--quiet", f"{commit}:{path}").out
            if wanted and not git.resolve(source / path, wanted):
                options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
                git.run_unchecked(
                    source / path, "fetch", *options, str(folder / path), f"{wanted}:refs/claws/work/{wanted}"
                )
                share_submodule_commits(source / path, folder / path, wanted)


def has_own_work(source: Path, folder: Path) -> bool:
    """Returns whether a worktree's copy of a submodule has changes or commits that the workspace's copy lacks."""
    if not gitdir.is_checkout(source) or git.changed_paths(folder):
        return True
    tips = git.run(folder, "rev-list", "--no-walk", "--all")
    return "missing" in git.run(source, "cat-file", "--batch-check", stdin=tips + "\n")
