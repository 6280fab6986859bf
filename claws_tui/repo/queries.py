"""Answers the guards' questions: which paths a repository's history holds, and which are in conflict."""

from dataclasses import dataclass
from pathlib import Path

from claws_tui.repo import git, gitdir

# For each repository, the commits that have been looked through and the paths that they touch.
_known: dict[Path, tuple[frozenset[str], frozenset[str]]] = {}


def _names(folder: Path, *arguments: str) -> set[str]:
    return set(filter(None, git.run_unchecked(folder, *arguments).out.split("\0")))


def paths_ever_committed(workspace: Path) -> frozenset[str]:
    """Returns the paths in any commit or in the shared tree's index. Reads only commits new since the last call."""
    tips = frozenset(git.run_unchecked(workspace, "rev-list", "--no-walk", "--all").out.split())
    seen, names = _known.get(workspace, (frozenset(), frozenset()))
    if tips != seen:
        before = [f"^{tip}" for tip in sorted(seen)[:1000]]
        options = ("--all", "--reflog", "--ignore-missing", "--root", "-c", "--no-renames", "--name-only", "--format=")
        names |= {name.lstrip("\n") for name in _names(workspace, "log", "-z", *options, *before)}
        _known[workspace] = tips, names
    return names | _names(workspace, "ls-files", "-z")


@dataclass(frozen=True)
class Repository:
    """Answers the role guards' questions."""

    workspace: Path

    def is_revision(self, name: str) -> bool:
        return git.resolve(self.workspace, name) is not None

    def is_branch(self, name: str) -> bool:
        return gitdir.read_ref(self.workspace, f"refs/heads/{name}") is not None

    def alias(self, name: str) -> str | None:
        return git.run_unchecked(self.workspace, "config", "--get", f"alias.{name}").out or None

    def is_conflicted(self, path: Path) -> bool:
        """Returns whether the merge in progress left `path` in conflict, even if it is now marked as resolved."""
        if gitdir.operation(self.workspace) != "merge" or not path.is_relative_to(self.workspace):
            return False
        listings = (_names(self.workspace, "ls-files", "-z", option) for option in ("--unmerged", "--resolve-undo"))
        name = str(path.relative_to(self.workspace))
        return any(entry.partition("\t")[2] == name for listing in listings for entry in listing)


def folders(checkout: Path) -> list[Path]:
    """Returns the checkout's own git folder and then the shared one, or nothing outside a repository."""
    both = (gitdir.git_dir(checkout), gitdir.common_dir(checkout)) if gitdir.is_checkout(checkout) else ()
    return list(dict.fromkeys(each.resolve() for each in both))
