"""Which paths a repository's history holds, and which are in conflict: what the guards ask of git."""

from pathlib import Path

from claws_tui.repo import git

# For each repository, the commits that have been looked through and the paths that they touch.
_known: dict[Path, tuple[frozenset[str], frozenset[str]]] = {}


def _names(folder: Path, *arguments: str) -> set[str]:
    return set(filter(None, git.attempt(folder, *arguments).out.split("\0")))


def paths_ever_committed(workspace: Path) -> frozenset[str]:
    """Also what is staged in the shared tree. Only commits that are new since the last call are read."""
    tips = frozenset(git.attempt(workspace, "rev-list", "--no-walk", "--all").out.split())
    seen, names = _known.get(workspace, (frozenset(), frozenset()))
    if tips != seen:
        before = [f"^{tip}" for tip in sorted(seen)[:1000]]
        options = ("--all", "--reflog", "--ignore-missing", "--root", "-c", "--no-renames", "--name-only", "--format=")
        names |= {name.lstrip("\n") for name in _names(workspace, "log", "-z", *options, *before)}
        _known[workspace] = tips, names
    return names | _names(workspace, "ls-files", "-z")


def conflicted_in_merge(workspace: Path) -> set[str]:
    """The files that the merge in progress left in conflict, including those since marked as resolved."""
    if not git.resolve(workspace, "MERGE_HEAD"):
        return set()
    listings = (_names(workspace, "ls-files", "-z", option) for option in ("--unmerged", "--resolve-undo"))
    return {entry.partition("\t")[2] for listing in listings for entry in listing}


def folders(checkout: Path) -> list[Path]:
    """The checkout's own git folder and then the shared one, read from files. Empty if it is no repository."""
    own = checkout / ".git"
    try:
        if own.is_file():
            own = checkout / own.read_text().removeprefix("gitdir:").strip()
        shared = own / (own / "commondir").read_text().strip() if (own / "commondir").is_file() else own
    except (OSError, ValueError):
        return []
    return list(dict.fromkeys(each.resolve() for each in (own, shared) if (each / "HEAD").is_file()))
