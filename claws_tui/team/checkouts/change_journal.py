"""Records what each of an agent's calls does to files, so that a rewind can take back that and nothing else."""

import functools
import os
import posixpath
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from claws_tui.config.names import USER
from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.policy import paths
from claws_tui.policy.shell import effects
from claws_tui.policy.shell.argv import Step, is_known, path_from
from claws_tui.policy.shell.unwrap import read_script
from claws_tui.project.ecosystems.registry import ARTIFACT_FOLDERS, ENVIRONMENT_FOLDERS
from claws_tui.repo import file_versions, git, gitdir, trees, unfit_files
from claws_tui.repo.unfit_files import Reason
from claws_tui.state import agents, checkpoints, subagent_runs
from claws_tui.state.checkpoints import ABSENT, UNSAVED, Before, Change, Journal, Record, Version, is_regular, with_mode
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.state.roster import agent_names
from claws_tui.team.checkouts import tracked_modes
from claws_tui.team.checkouts.authorship import mentions_file
from claws_tui.team.core.settings import settings_for

# What one look at a checkout saves, at most.
MAX_FILES = 5000
MAX_BYTES = 256 * 1024**2
MAX_IGNORED_FILES = 500
MAX_IGNORED_BYTES = 1024**2
# A file's time is as coarse as the kernel's tick, and some file systems round it further.
_TICK_SECONDS = 0.01
_CLOCK_SLACK_SECONDS = 2
_OWN_FOLDERS = (".git", paths.STATE, WORKTREES)
_SKIPPED_FOLDERS = {*_OWN_FOLDERS, *ARTIFACT_FOLDERS, *ENVIRONMENT_FOLDERS}
_settling = threading.Lock()


def journal_of(team: TeamFolder, name: str) -> Journal:
    """Returns the agent's journal. A sub-agent's changes are part of its parent's turn."""
    root = subagent_runs.root_of(team, name)
    return Journal(team, name if root == USER else root)


def before_write(team: TeamFolder, name: str, path: Path) -> None:
    """Saves a file that the agent is about to write. `settle` records the change."""
    if settings_for(team).hooks:
        # A hook, such as a formatter, may change other files too.
        before_command(team, name, also=[path])
        return
    settle(team, name)
    if path.is_relative_to(team.workspace):
        with log_and_continue(f"save {path} for a rewind", OSError):
            versions = {str(path.relative_to(team.workspace)): journal_of(team, name).save(path)}
            checkpoints.store_before(team, name, Before(time.time(), versions))


def before_command(team: TeamFolder, name: str, command: str = "", also: Sequence[Path] = ()) -> None:
    """Saves all that a command could destroy. With no `command`, what is about to run is not known."""
    settle(team, name)
    if subagent_runs.is_reviewer(team, name) or (command and _only_reads(command)):
        return
    with log_and_continue("save the uncommitted files for a rewind", ClawsError, OSError):
        top = checkout_of(team, name)
        started = time.time()
        head = git.tip(top) if gitdir.is_checkout(top) else None
        changed, ignored = _uncommitted(team, top)
        steps = list(read_script(command, str(agents.working_folder(team, name)), {}).every_step()) if command else []
        named = [*_named_files(team, top, steps), *also]
        wanted = [str(path.relative_to(team.workspace)) for path in named if path.is_relative_to(team.workspace)]
        versions = _save_all(team, journal_of(team, name), [*changed, *wanted, *_small_files(team, ignored)])
        checkout = str(top.relative_to(team.workspace))
        modes = tracked_modes.read(top, tracked_modes.in_reach(top, steps)) if head else {}
        before = Before(started, versions, checkout, head, " ".join([command, *map(str, also)]), tuple(ignored), modes)
        checkpoints.store_before(team, name, before)


def checkout_of(team: TeamFolder, name: str) -> Path:
    return (paths.split(team.workspace, agents.working_folder(team, name)) or (team.workspace, ""))[0]


def settle(team: TeamFolder, name: str) -> None:
    """Records what the agent's last call has changed, if that is not done yet."""
    with _settling:
        if before := checkpoints.read_before(team, name):
            _record(team, name, before)


def settle_meanwhile(team: TeamFolder, name: str) -> None:
    """Settles without holding the caller up, which must now leave files alone, as while it waits for a model."""
    before = checkpoints.read_before(team, name)
    if before and before.checkout is not None:
        threading.Thread(target=settle, args=(team, name), daemon=True).start()
    else:
        settle(team, name)


def _record(team: TeamFolder, name: str, before: Before) -> None:
    journal = journal_of(team, name)
    with log_and_continue("record a change for a rewind", ClawsError, OSError):
        if before.checkout is None:
            now = {path: journal.save(team.workspace / path) for path in before.versions}
            changes = [Change(path, was, now[path], knows_mode=True) for path, was in before.versions.items()]
        else:
            changes = _changes_by_command(team, name, journal, before)
        if changes := [change for change in changes if change.before != change.after]:
            journal.append(Record(time.time(), changes=tuple(changes)))
    checkpoints.drop_before(team, name)


def _only_reads(command: str) -> bool:
    script = read_script(command, "/", {})
    steps = list(script.every_step())
    writes = any(output != "/dev/null" for step in steps for output in step.outputs)
    return script.fully_parsed and not writes and all(map(effects.only_reads, steps))


def _uncommitted(team: TeamFolder, top: Path) -> tuple[list[str], list[str]]:
    """Returns the files that differ from the commit, and the ignored files and folders, from the workspace's top."""
    if not gitdir.is_checkout(top):
        return _from_workspace(team, top, _all_files(top)), []
    found = file_versions.uncommitted(top)
    environments = [each for each in unfit_files.find(top, found.changed) if each.reason is Reason.ENVIRONMENT]
    changed = unfit_files.without(found.changed, environments)
    ignored = [*found.ignored, *(each.path for each in environments)]
    return _from_workspace(team, top, changed), _from_workspace(team, top, ignored)


def _small_files(team: TeamFolder, ignored: list[str]) -> list[str]:
    """Returns the ignored files that are worth keeping: small ones outside ignored folders, secrets first."""
    files = sorted(
        (path for path in ignored if path[-1] != "/"), key=lambda path: not unfit_files.has_secret_name(path)
    )
    return [path for path in files[:MAX_IGNORED_FILES] if _status(f"{team.workspace}/{path}")[0] <= MAX_IGNORED_BYTES]


def _named_files(team: TeamFolder, top: Path, steps: Sequence[Step]) -> list[Path]:
    """Returns the checkout's files that the command names, which are saved as they are, whatever git makes of them."""
    words = {path_from(step.folder, word) for step in steps for word in (*step.arguments, *step.outputs)}
    files = (
        paths.real(Path(word).parent) / Path(word).name for word in words if is_known(word) and os.path.isfile(word)
    )
    places = ((file, paths.split(team.workspace, file)) for file in files)
    return [file for file, place in places if place and place[0] == top and place[1].split("/")[0] not in _OWN_FOLDERS]


def _from_workspace(team: TeamFolder, top: Path, inner: Iterable[str]) -> list[str]:
    prefix = str(top.relative_to(team.workspace))
    return [path if prefix == "." else f"{prefix}/{path}" for path in inner]


def _all_files(top: Path) -> list[str]:
    found: list[str] = []
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        found += [os.path.relpath(os.path.join(parent, name), top) for name in sorted(files)]
        if len(found) > MAX_FILES:
            raise ClawsError(f"{top} is no repository, and has more than {MAX_FILES} files.")
    return found


def _save_all(team: TeamFolder, journal: Journal, wanted: Iterable[str], top: Path | None = None) -> dict[str, Version]:
    """Returns each file's version. The smallest are saved first, so a limit leaves out the fewest."""
    statuses = {path: _status(os.path.join(top or team.workspace, path)) for path in wanted}
    versions = {}
    total = 0
    for position, (path, status) in enumerate(sorted(statuses.items(), key=lambda item: item[1])):
        total += status[0]
        file = (top or team.workspace) / path
        if position >= MAX_FILES or total > MAX_BYTES:
            versions[path] = UNSAVED
        elif top or status[1] > time.time() - _CLOCK_SLACK_SECONDS:
            versions[path] = journal.save(file)
        else:
            known = _saved_at(journal, file, status)
            versions[path] = known if journal.has(known) else journal.save(file)
    return versions


@functools.lru_cache(maxsize=MAX_FILES)
def _saved_at(journal: Journal, file: Path, _status: tuple[int, float]) -> Version:
    """Saves reading a file again while its size and its time of change are the same."""
    return journal.save(file)


def _status(path: str) -> tuple[int, float]:
    """Returns the file's size and when it last changed. One that is missing has just gone."""
    try:
        status = os.lstat(path)
    except OSError:
        return 0, time.time()
    return status.st_size, status.st_ctime


def _changes_by_command(team: TeamFolder, name: str, journal: Journal, before: Before) -> list[Change]:
    top = team.workspace / str(before.checkout)
    steps = [step for step in read_script(before.command, "/", {}).every_step() if step.words and not step.inner]
    only_tests = bool(steps) and all(effects.only_tests(step) or effects.only_reads(step) for step in steps)
    is_shared = not agents.profile_file(team, name).get().worktree and len(agent_names(team)) > 1
    modes = dict(zip(_from_workspace(team, top, before.modes), before.modes.values(), strict=True))
    touched = {*before.versions, *_uncommitted(team, top)[0]}
    head = git.tip(top) if before.head else None
    # In a team's shared tree, it is more likely a merge that has moved the branch.
    may_commit = any(step.name == "git" for step in steps) or not (is_shared or only_tests)
    if before.head and head and head != before.head and may_commit:
        touched |= set(_from_workspace(team, top, trees.differences(top, before.head, head)))
    if head == before.head or may_commit:
        touched |= {path for path, mode in tracked_modes.read(team.workspace, modes).items() if mode != modes[path]}
    was = _committed(team, journal, before, touched - before.versions.keys())
    was |= {path: with_mode(each, modes[path]) for path, each in was.items() if path in modes and is_regular(each)}
    was |= before.versions
    now = _save_all(team, journal, touched)
    others = _changes_by_others(team, name, before.at) if is_shared else set()
    gone = {version.rpartition(":")[2] for path, version in was.items() if now[path] != version}
    ignored_files = set(before.ignored)
    ignored_folders = tuple(path for path in before.ignored if path[-1] == "/")
    changes = []
    for path in sorted(path for path in touched if was[path] != now[path] and (path, now[path]) not in others):
        is_named = mentions_file(before.command, path)
        is_doubtful = only_tests and now[path] != ABSENT and not is_named
        change = Change(path, was[path], now[path], is_doubtful, knows_mode=path in before.versions or path in modes)
        if path in before.versions:
            if path in ignored_files and change.after != ABSENT and not (is_named or unfit_files.has_secret_name(path)):
                # A build or a log has written it.
                continue
        elif change.before == ABSENT:
            was_ignored = path in ignored_files or path.startswith(ignored_folders)
            is_moved_in = _is_older(team.workspace / path, before.at) and change.after.rpartition(":")[2] not in gone
            if was_ignored or is_moved_in:
                # It is not new, and removing it would lose the only copy.
                change = replace(change, before=UNSAVED)
        changes.append(change)
    return changes


def _is_older(path: Path, time_: float) -> bool:
    return os.path.lexists(path) and path.lstat().st_mtime < time_ - _TICK_SECONDS


def _committed(team: TeamFolder, journal: Journal, before: Before, wanted: set[str]) -> dict[str, Version]:
    """Returns the versions that these files had, which were not among the uncommitted ones."""
    if not (before.head and wanted):
        return dict.fromkeys(wanted, ABSENT)
    inner = {posixpath.relpath(path, before.checkout): path for path in wanted}
    with file_versions.exported(team.workspace / str(before.checkout), before.head, inner) as place:
        return {inner[path]: version for path, version in _save_all(team, journal, inner, place).items()}


def _changes_by_others(team: TeamFolder, name: str, since: float) -> set[tuple[str, Version]]:
    """Returns what the other agents in the shared tree have written meanwhile."""
    root = subagent_runs.root_of(team, name)
    others = (each for each in agent_names(team) if each != root and not agents.profile_file(team, each).get().worktree)
    records = (record for other in others for record in Journal(team, other).last_turn() if record.at >= since)
    return {(change.path, change.after) for record in records for change in record.changes}
