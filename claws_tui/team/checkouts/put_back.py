"""Takes recorded changes out of files, and leaves whatever else has been done to them since."""

import os
import stat
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from claws_tui.diagnostics import log_failure
from claws_tui.policy import paths
from claws_tui.repo import file_versions
from claws_tui.state import atomic_io
from claws_tui.state.checkpoints import (
    ABSENT,
    UNSAVED,
    Change,
    Journal,
    Record,
    Version,
    is_regular,
    mode_of,
    with_mode,
)


@dataclass
class PutBack:
    # All by path from the top of the workspace.
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # With why each was left as it is.
    left: dict[str, str] = field(default_factory=dict)


def put_back(journal: Journal, changes: Iterable[Change]) -> PutBack:
    """Undoes the changes, which are oldest first. What it does is recorded first, so that it can be undone in turn."""
    workspace = journal.team.workspace
    by_path: dict[str, list[Change]] = {}
    for change in changes:
        by_path.setdefault(change.path, []).append(change)
    done = PutBack()
    planned = []
    for path, history in by_path.items():
        file = workspace / path
        if paths.real(file.parent) != file.parent and not _is_link_to_go(by_path, Path(path)):
            done.left[path] = "a link is in its way"
            continue
        now = journal.save(file) if paths.real(file.parent) == file.parent else ABSENT
        wanted, problem = _without(journal, now, history)
        if problem:
            done.left[path] = problem
        if wanted != now:
            planned.append(Change(path, now, wanted, knows_mode=True))
    journal.append(Record(time.time(), changes=tuple(planned)))
    # Files go before others come, since one may be where a folder was.
    for change in sorted(planned, key=lambda each: each.after != ABSENT):
        try:
            _write(journal, workspace / change.path, change.after)
            (done.removed if change.after == ABSENT else done.restored).append(change.path)
        except OSError as error:
            log_failure(f"put back {change.path}", error)
            done.left[change.path] = error.strerror or "it could not be written"
    return done


def _is_link_to_go(by_path: dict[str, list[Change]], path: Path) -> bool:
    return any(str(parent) in by_path for parent in path.parents)


def _without(journal: Journal, now: Version, history: list[Change]) -> tuple[Version, str | None]:
    """Returns the version without the changes. If one cannot be taken out, the file stays, and this says why."""
    version = now
    for change in reversed(history):
        if _is_same(version, change.before):
            version = version if change.doubtful else _with_earlier_mode(version, version, change)
            continue
        if change.doubtful:
            return version, "it changed while tests ran, perhaps by your hand"
        if UNSAVED in (version, change.before) or not journal.has(change.before):
            return now, "what it was before is not kept (ignored by git, or too large)"
        if _is_same(version, change.after):
            version = _with_earlier_mode(change.before, version, change)
            continue
        merged = _merged(journal, version, change)
        if merged is None:
            return now, "somebody else has changed it since"
        version = _with_earlier_mode(merged, version, change)
    return version, None


def _with_earlier_mode(wanted: Version, now: Version, change: Change) -> Version:
    """Returns `wanted` with the mode from before the change, unless that is not known or somebody has set another."""
    if not is_regular(wanted, now, change.before):
        return wanted
    if change.knows_mode and mode_of(now) == mode_of(change.after):
        return with_mode(wanted, mode_of(change.before))
    return wanted if (mode_of(wanted) ^ mode_of(now)) & stat.S_IXUSR else with_mode(wanted, mode_of(now))


def _is_same(one: Version, other: Version) -> bool:
    """Compares as git would, to which only the owner's right to run a file matters."""
    kinds = {stat.S_IFMT(mode_of(each)) | mode_of(each) & stat.S_IXUSR for each in (one, other)}
    return one != UNSAVED and len(kinds) == 1 and one.rpartition(":")[2] == other.rpartition(":")[2]


def _merged(journal: Journal, version: Version, change: Change) -> Version | None:
    """Returns `version` with only the lines of the change taken back."""
    three = (change.after, version, change.before)
    if not (is_regular(*three) and all(map(journal.has, three))):
        return None
    content = file_versions.merge_contents(*map(journal.content, three))
    return None if content is None else journal.keep(mode_of(version), content)


def _write(journal: Journal, file: Path, version: Version) -> None:
    if paths.real(file.parent) != file.parent:
        raise OSError(0, "a link is in its way")
    mode = mode_of(version)
    if file.is_symlink() or (file.is_file() and not stat.S_ISREG(mode)):
        file.unlink()
    if version == ABSENT:
        _remove_empty_folders(file.parent, journal.team.workspace)
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(mode):
        file.symlink_to(os.fsdecode(journal.content(version)))
    elif not file.exists():
        atomic_io.write_atomic(file, journal.content(version), mode=stat.S_IMODE(mode))
    else:
        # In place, which keeps its owner and its hard links. The journal has both versions, if this is cut short.
        is_other_mode = file.stat().st_mode != mode
        if is_other_mode:
            # First, so that what was private is never open to others.
            file.chmod(stat.S_IMODE(mode) | stat.S_IWUSR)
        file.write_bytes(journal.content(version))
        if is_other_mode:
            file.chmod(stat.S_IMODE(mode))


def _remove_empty_folders(folder: Path, top: Path) -> None:
    while folder != top and not os.listdir(folder):
        folder.rmdir()
        folder = folder.parent
