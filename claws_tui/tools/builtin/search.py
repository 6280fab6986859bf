"""Glob and Grep. Both pass over what git ignores."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import bracex
from pydantic import Field
from wcmatch import glob as wcglob

from claws_tui.errors import ClawsError
from claws_tui.policy import paths, rules
from claws_tui.repo import git
from claws_tui.state import locations
from claws_tui.state.levels import level_of_agent
from claws_tui.team.access import file_classification
from claws_tui.team.core import classification
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution import sandbox_policy
from claws_tui.text import one_line
from claws_tui.tools.base import Access, Call, Tool
from claws_tui.tools.inputs import ToolInput

MAX_RESULTS = 200
LINE_CHARACTERS = 300
# How many patterns a glob's braces may stand for.
MAX_ALTERNATIVES = 1000


class GlobInput(ToolInput):
    pattern: str
    path: str = Field(default=".", description="Folder to search")


class GrepInput(ToolInput):
    pattern: str
    path: str = Field(default=".", description="File or folder")
    glob: str = Field(default="*", description="Only files like this, such as *.ts")


def _matcher(pattern: str) -> Callable[[str], bool]:
    """Returns a test of whether a relative path, or a folder that it is in, matches the glob."""
    try:
        alternatives = bracex.expand(pattern.removeprefix("./").rstrip(" "), keep_escapes=True, limit=MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException as error:
        raise ClawsError(f"The glob's braces stand for over {MAX_ALTERNATIVES} patterns. Use a wildcard.") from error
    # As in .gitignore, a glob with no slash before its end matches at any depth.
    globs = [each.removeprefix("/") if "/" in each[:-1] else f"**/{each}" for each in alternatives if each.strip("/")]
    compiled = wcglob.compile(globs, flags=wcglob.GLOBSTAR | wcglob.DOTGLOB, limit=MAX_ALTERNATIVES)

    @functools.cache
    def folder_matches(folder: str) -> bool:
        return bool(folder) and (compiled.match(f"{folder}/") or folder_matches(folder.rpartition("/")[0]))

    def matches(path: str) -> bool:
        path = path.removeprefix("/")
        return compiled.match(path) or folder_matches(path.rpartition("/")[0])

    return matches


def _walk(top: Path, folder: Path, ignored: tuple[Callable[[Path, str], bool], ...] = ()) -> Iterator[str]:
    """Yields the files of a folder that is in no repository, less what its .gitignore files name."""
    from pathspec import GitIgnoreSpec

    if (folder / ".gitignore").is_file():
        spec = GitIgnoreSpec.from_lines((folder / ".gitignore").read_text(errors="replace").splitlines())
        ignored = (*ignored, lambda path, slash: spec.match_file(f"{path.relative_to(folder)}{slash}"))
    for path in folder.iterdir() if os.access(folder, os.R_OK) else ():
        is_folder = path.is_dir() and not path.is_symlink()
        if path.name != ".git" and not any(rule(path, "/" if is_folder else "") for rule in ignored):
            yield from _walk(top, path, ignored) if is_folder else [str(path.relative_to(top))]


def _files(folder: Path) -> Iterator[str]:
    """Yields the files that git does not ignore. Git lists an inner repository only by name, so it is asked too."""
    listed = git.visible_files(folder)
    for name in _walk(folder, folder) if listed is None else listed:
        if _is_repository(folder, name):
            yield from (os.path.join(name, each) for each in _files(folder / name))
        else:
            yield name


def _is_repository(folder: Path, name: str) -> bool:
    if not os.path.lexists(f"{folder}/{name}/.git") or (folder / name).is_symlink():
        return False
    # A broken one is none: git would fail in it, or answer for the repository around it.
    return git.run_unchecked(folder / name, "rev-parse", "--show-toplevel").out == os.path.realpath(folder / name)


def _start(call: Call, written: str) -> Path:
    """Returns the file or folder where a search starts."""
    start = paths.resolve(call.cwd, written)
    # The gate has checked `path`, but a glob may name a folder of its own.
    sandbox_policy.path_scope_of(call.team, call.actor, settings_for(call.team)).check_read(start, written)
    if not start.exists():
        raise ClawsError(f"There is no {start}. Leave path out to search your working folder.")
    return start


def _visibility_test(call: Call, *, to_read: bool) -> Callable[[Path], bool]:
    """Returns a test of whether a search may show a file's name, or with `to_read` its lines.

    A search never raises the agent's classification level.
    """
    team = call.team
    settings = settings_for(call.team)
    denied = [rule for rule in rules.about("Read", (*settings.deny, *call.denied)) if rule.pattern]
    levels = file_classification.levels_in(team) if settings.classified_paths else None
    scope = sandbox_policy.path_scope_of(team, call.actor, settings)
    level = level_of_agent(team, call.actor)

    def is_visible(path: Path) -> bool:
        if levels and (scope.is_state(path) or (to_read and levels.of(paths.real(path)).rank > level.rank)):
            return paths.within(path, [locations.output_folder(team, call.actor)])
        return not any(rule.fits_path(team.workspace, path) for rule in denied)

    return is_visible


def _shown(call: Call, path: Path) -> str:
    cwd = call.cwd
    return str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)


def _bounded(lines: list[str], nothing: str) -> str:
    more = [f"[{len(lines) - MAX_RESULTS} more. Narrow the search.]"] if len(lines) > MAX_RESULTS else []
    return "\n".join([*lines[:MAX_RESULTS], *more]) or nothing


def glob(call: Call, arguments: GlobInput) -> str:
    folder = _start(call, arguments.path or ".")
    pattern = arguments.pattern
    if pattern.startswith("/"):
        fixed = re.split(r"[*?\[{]", pattern)[0].rpartition("/")[0]
        folder = _start(call, fixed or "/")
        pattern = pattern[len(fixed) :]
    if not folder.is_dir():
        raise ClawsError(f"{folder} is not a folder.")
    names = filter(_matcher(pattern), _files(folder))
    found = filter(_visibility_test(call, to_read=False), (folder / name for name in sorted(names)))
    return _bounded([_shown(call, path) for path in found if os.path.lexists(path)], "No files match.")


def _matches(start: Path, pattern: str) -> list[tuple[str, str, str]]:
    """Returns the file, the line's number and the line of each match."""
    folder = start if start.is_dir() else start.parent
    in_repository = git.run_unchecked(folder, "rev-parse", "--is-inside-work-tree").out == "true"
    # A file that is asked for by name is searched even if it is ignored.
    scope = (
        ["--untracked" if in_repository else "--no-index", "--exclude-standard"] if start.is_dir() else ["--no-index"]
    )
    for syntax in ("--perl-regexp", "--extended-regexp"):
        options = [*scope, syntax, "-nIz", "--no-color", "--no-column", "-e", pattern]
        target = "." if start.is_dir() else start.name
        found = git.run_unchecked(
            folder, "-c", "grep.fullName=false", "--literal-pathspecs", "grep", *options, "--", target
        )
        if "USE_LIBPCRE" not in found.err:
            break
    if found.code > 1:
        raise ClawsError(f"The search failed: {one_line(found.err, 300)}")
    matches = re.findall(r"([^\0]+)\0(\d+)\0([^\n]*)\n?", found.out)
    for name in (git.visible_files(start) or ()) if in_repository and start.is_dir() else ():
        if _is_repository(start, name):
            matches += [(os.path.join(name, inner), at, line) for inner, at, line in _matches(start / name, pattern)]
    return matches


def grep(call: Call, arguments: GrepInput) -> str:
    start = _start(call, arguments.path or ".")
    folder = start if start.is_dir() else start.parent
    wanted = _matcher(arguments.glob or "*")
    matches = _matches(start, arguments.pattern)
    is_visible = _visibility_test(call, to_read=True)
    names = {name: _shown(call, folder / name) for name in {match[0] for match in matches}}
    # A glob may be written from the folder that is searched, or as the results are, from the working folder.
    names = {name: path for name, path in names.items() if (wanted(name) or wanted(path)) and is_visible(folder / name)}
    lines = [f"{names[name]}:{at}:{line[:LINE_CHARACTERS].rstrip()}" for name, at, line in matches if name in names]
    return _bounded(lines, "No matches.") + _classification_remark(call)


def _classification_remark(call: Call) -> str:
    """Returns a remark that files above the agent's level were left out.

    It is the same whether or not such a file matched, or a search could spell a secret out.
    """
    highest = classification.highest(*settings_for(call.team).classified_paths.values())
    if classification.may_see(call.team, call.actor, highest):
        return ""
    return f"\n[Files above your level, {level_of_agent(call.team, call.actor)}, were not searched.]"


TOOLS = (
    Tool(
        "Glob",
        "List the files whose path matches a pattern such as src/**/*.py. Skips what git ignores.",
        GlobInput,
        glob,
        Access.READ,
        headline=("pattern", "path"),
    ),
    Tool(
        "Grep",
        "Search file contents with a Perl-style regular expression; (?i) ignores case. Skips what git ignores.",
        GrepInput,
        grep,
        Access.READ,
        headline=("pattern", "path"),
    ),
)
