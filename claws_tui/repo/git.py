"""Running git. GitPython loads on first use: importing it is slow, and fails where git is missing."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.text import one_line


@dataclass(frozen=True)
class Output:
    code: int
    out: str
    err: str


def load() -> None:
    try:
        import git  # noqa: F401
    except ImportError as error:
        raise ClawsError("git was not found. Install it, and make sure that it is on PATH.") from error


def attempt(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> Output:
    load()
    from git import Git

    # GitPython would fall back on this process's own folder.
    if not folder.is_dir():
        raise ClawsError(f"The folder {folder} no longer exists.")
    code, out, err = Git(folder).execute(
        ["git", *arguments],
        with_extended_output=True,
        with_exceptions=False,
        env={"GIT_OPTIONAL_LOCKS": "0", **(env or {})},
    )
    return Output(code, out, err)


def run(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    output = attempt(folder, *arguments, env=env)
    if output.code:
        raise ClawsError(f"git {arguments[0]} failed: {one_line(output.err or output.out, 400)}")
    return output.out


def identity(folder: Path) -> dict[str, str]:
    """Variables that let a commit be made on a machine where git does not know who the user is."""
    if attempt(folder, "var", "GIT_COMMITTER_IDENT").code == 0:
        return {}
    parts = {"NAME": "claws", "EMAIL": "claws@localhost"}
    return {f"GIT_{who}_{part}": value for who in ("AUTHOR", "COMMITTER") for part, value in parts.items()}


def resolve(folder: Path, revision: str) -> str | None:
    output = attempt(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return None if output.code else output.out


def current_branch(folder: Path) -> str | None:
    return attempt(folder, "symbolic-ref", "--quiet", "--short", "HEAD").out or None


def changed_paths(folder: Path, *paths: str) -> list[str]:
    """What is staged, modified or untracked."""
    arguments = ("--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return [entry[3:] for entry in run(folder, *arguments, "--", *paths).split("\0") if entry]


def is_committed(path: Path) -> bool:
    """Whether git holds the file exactly as it is on disk."""
    tracked = attempt(path.parent, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", path.name)
    return tracked.code == 0 and not changed_paths(path.parent, path.name)


def visible_files(folder: Path) -> list[str] | None:
    """The files under `folder` that git does not ignore, relative to it. None outside a repository."""
    output = attempt(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return None if output.code else list(dict.fromkeys(filter(None, output.out.split("\0"))))
