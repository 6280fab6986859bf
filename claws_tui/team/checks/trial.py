"""The trial checkouts in which checks run. There is one for each check that may run at once."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from claws_tui.diagnostics import log_and_continue
from claws_tui.project.detect import Project
from claws_tui.project.ecosystems.node_modules import LOOKUP_BARRIER
from claws_tui.project.ecosystems.registry import BUILD_CACHES, ENVIRONMENT_FOLDERS
from claws_tui.repo import git, gitdir, locks, submodules, worktrees
from claws_tui.state import atomic_io, checkouts
from claws_tui.state.checkouts import FileStamps
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.team.checkouts import users_project
from claws_tui.team.checkouts.checkout import Checkout, FailedSetUp
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution.commands import Progress
from claws_tui.text import count

# No teammate's or team's name starts with a dot.
_NAME = ".trial"
_FOLDER = "folder"


@dataclass(frozen=True)
class Trial(Checkout):
    # From 1.
    number: int

    def check_out(self, actor: str, commit: str, progress: Progress, *, approved: bool = False) -> FailedSetUp | None:
        """Makes the trial hold `commit` and its environment, and nothing that an earlier check left."""
        worktrees.ensure_detached(self.team.workspace, self.path, commit)
        locks.clear_stale(self.path)
        _reset(self.path, commit)
        for problem in submodules.fill_submodules(self.team.workspace, self.path):
            progress.say(problem)
        checkouts.prepare(self.team)
        file = checkouts.set_up_files_file(self.team, self.path)
        made = file.get().stamps if self.environment.fingerprint else {}
        is_intact = self._remove_all_but(made)
        # A trial also follows the user's environment, which a teammate's worktree need not.
        plan = self.plan(actor, approved=approved).depending_on(users_project.installed_state(self.team))
        if is_intact and plan.fingerprint == self.environment.fingerprint and not self.environment.failure:
            return None
        if is_intact and plan.is_written:
            # The user's own set-up may well build on what it made the last time.
            self.remove([*self.environment.provided, *self.environment.copied])
        else:
            self._remove_all_but({})
        failure = self.set_up(actor, plan, progress)
        _reset(self.path, commit)
        file.write(FileStamps(dict(_untracked(self.path))))
        return failure

    def _files_to_copy(self, project: Project) -> list[str]:
        """A trial gets none of the user's built files, since they hold the user's code and not the commit's."""
        return users_project.files_to_copy(self.team, project)

    def _remove_all_but(self, kept: dict[str, str]) -> bool:
        """Deletes every untracked file that is not in `kept`. Returns whether those in `kept` are all unchanged."""
        now = dict(_untracked(self.path))
        self.remove([path for path in now if path not in kept])
        return all(now.get(path) == stamp for path, stamp in kept.items())


def _reset(folder: Path, commit: str) -> None:
    git.run(folder, "checkout", "--quiet", "--force", "--detach", commit)
    for inner in _submodules(folder):
        _reset(folder / inner, "HEAD")


def _submodules(folder: Path) -> list[str]:
    return [path for path in submodules.submodules(folder).values() if gitdir.is_checkout(folder / path)]


def _untracked(folder: Path, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields each untracked file and folder, ignored or not, with a stamp. Build caches are left out."""
    for entry in git.split(git.run(folder, "ls-files", "-z", "--others", "--directory")):
        name = entry.rstrip("/")
        markers = BUILD_CACHES.get(os.path.basename(name), ())
        if not any((folder / name).with_name(marker).exists() for marker in markers):
            yield from _stamps(str(folder / name), prefix + name, in_environment=False)
    for inner in _submodules(folder):
        yield from _untracked(folder / inner, f"{prefix}{inner}/")


def _stamps(path: str, name: str, in_environment: bool) -> Iterator[tuple[str, str]]:
    if not os.path.isdir(path) or os.path.islink(path):
        status = os.lstat(path)
        yield name, f"{status.st_mode} {status.st_size} {status.st_mtime_ns}"
        return
    yield name, _FOLDER
    in_environment |= os.path.basename(name) in ENVIRONMENT_FOLDERS
    for inner in os.listdir(path) if os.access(path, os.R_OK | os.X_OK) else ():
        # Compiling the installed packages again would cost every check seconds.
        if not (in_environment and inner == "__pycache__"):
            yield from _stamps(f"{path}/{inner}", f"{name}/{inner}", in_environment)


def _trial(team: TeamFolder, number: int) -> Trial:
    name = _NAME if number == 1 else f"{_NAME}-{number}"
    return Trial(team, team.workspace / WORKTREES / name, number)


def _lock_of(team: TeamFolder, number: int) -> Path:
    return locks.own_dir(team.workspace) / f"trial-{number}.lock"


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def free_trial(team: TeamFolder, progress: Progress) -> Iterator[Trial]:
    """Holds a trial that no other check is using, waiting for one if `maxConcurrentChecks` are running."""
    limit = settings_for(team).max_concurrent_checks or _core_count()
    paths = [_lock_of(team, number) for number in range(1, limit + 1)]
    with progress.holding_one_of(paths, f"{count(limit, 'other check')} (maxConcurrentChecks)") as position:
        yield _trial(team, position + 1)


def remove_trials_if_unneeded(team: TeamFolder) -> None:
    """Removes the trials that are not in use, once no team has a branch left that they could be needed for."""
    if worktrees.made_branches(team.workspace):
        return
    top = team.workspace / WORKTREES
    numbers = [
        name.removeprefix(_NAME).removeprefix("-") or "1" for name in atomic_io.names_in(top) if name.startswith(_NAME)
    ]
    with log_and_continue("remove the trial checkouts", OSError):
        for number in map(int, filter(str.isdecimal, numbers)):
            with atomic_io.try_lock(_lock_of(team, number)) as is_free:
                if is_free:
                    worktrees.remove_detached(team.workspace, _trial(team, number).path)
        if atomic_io.names_in(top) == [LOOKUP_BARRIER]:
            shutil.rmtree(top)
