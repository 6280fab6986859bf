"""Running `verify`: on a teammate's work, and on a merge's result in a checkout of its own."""

import contextlib
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from claws_tui.config import settings
from claws_tui.config.choices import Level
from claws_tui.errors import ClawsError
from claws_tui.repo import furnishing, git, layout, locks, worktrees
from claws_tui.shell.runner import Ending, Finished
from claws_tui.state import events, files
from claws_tui.state.document import Document
from claws_tui.state.events import EventKind
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.team import commands
from claws_tui.team.commands import Watch
from claws_tui.team.settings import settings_for
from claws_tui.text import head_and_tail, one_line, plain

# No teammate's or team's name starts with a dot.
TRIAL = ".trial"
TIMEOUT_SECONDS = 1800
KEPT_CHARACTERS = 12_000
_MANIFEST = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|go\.mod|Gemfile|composer\.json"
    r"|[^/]*[.-]lock(\.json|\.yaml)?)$"
)


@dataclass(frozen=True)
class Check:
    ok: bool = False
    command: str = ""
    verdict: str = ""
    output: str = ""
    # What was checked, such as "task #3" or "the merge into main".
    subject: str = ""
    # The teammate's commit that it speaks for.
    commit: str | None = None
    level: Level = Level.PUBLIC

    def __str__(self) -> str:
        outcome = "passed" if self.ok else f"failed ({self.verdict})"
        return f"The check `{one_line(self.command)}` {outcome} on {self.subject}."


def check_file(team: TeamFolder, name: str) -> Document[Check]:
    """The latest check of this agent's work."""
    return Document(team, team.agent(name) / "check.json", Check, durable=False)


def run(team: TeamFolder, actor: str, command: str, folder: Path, watch: Watch) -> Finished:
    if watch.on_output:
        watch.on_output(f"$ {plain(command)}\n".encode(errors="replace"))
    finished = commands.run(team, actor, command, folder, timeout=TIMEOUT_SECONDS, watch=watch)
    if finished.ending is Ending.INTERRUPTED:
        raise ClawsError(f"`{one_line(command)}` was interrupted.")
    return finished


def output_of(finished: Finished) -> str:
    return head_and_tail(plain(finished.output).strip(), KEPT_CHARACTERS) or "(no output)"


def verify(
    team: TeamFolder, actor: str, author: str, folder: Path, subject: str, commit: str | None, watch: Watch
) -> Check | None:
    """None if `verify` is not set."""
    if not (command := settings_for(team).verify):
        return None
    finished = run(team, actor, command, folder, watch)
    check = Check(finished.ok, command, finished.verdict, output_of(finished), subject, commit, finished.level)
    if not check.ok:
        events.record(team, author, EventKind.CHECK_FAILED, f"failed the check on {subject}")
    return check_file(team, author).write(check)


def trial_checkout(team: TeamFolder, actor: str, commit: str, watch: Watch) -> Path:
    """A checkout of `commit`, ready to run. It is kept from one merge to the next; hold the merge lock."""
    folder, chosen = team.workspace / WORKTREES / TRIAL, settings_for(team)
    worktrees.ensure_detached(team.workspace, folder, commit)
    locks.clear_stale(folder)
    git.run(folder, "checkout", "--quiet", "--force", "--detach", commit)
    # What the set-up was run for, then the files that it made. Any other stray file is from an earlier check.
    record = layout.git_dir(folder) / "claws-trial"
    done_for, *made = os.fsdecode(record.read_bytes()).split("\0") if record.exists() else [""]
    for path in set(_untracked(folder)).difference(made):
        if not path.endswith("/"):
            worktrees.make_writable((folder / path).parent)
            (folder / path).unlink()
    problems = furnishing.fill_submodules(team.workspace, folder)
    if problems and watch.on_output:
        watch.on_output("".join(f"{problem}\n" for problem in problems).encode(errors="replace"))
    furnishing.copy_ignored(team.workspace, folder, chosen.worktree_copy)
    if chosen.worktree_setup and (inputs := _inputs_of(folder, chosen.worktree_setup)) != done_for:
        finished = run(team, actor, chosen.worktree_setup, folder, watch)
        if not finished.ok:
            raise ClawsError(
                f"worktree.setup failed ({finished.verdict}) in {folder}, so the merge could not be checked:\n"
                + output_of(finished)
            )
        files.write_atomic(record, os.fsencode(git.joined([inputs, *_untracked(folder)])))
    return folder


def remove_trial_if_unneeded(team: TeamFolder) -> None:
    """It goes with the last branch that it could be needed for, of any team. Hold the merge lock."""
    with contextlib.suppress(OSError):
        if not worktrees.made_branches(team.workspace):
            worktrees.remove_detached(team.workspace, team.workspace / WORKTREES / TRIAL)


def untrusted_note(team: TeamFolder) -> str | None:
    """Why work is going unchecked, if the repository asks for a check."""
    if settings_for(team).verify or not settings.read_layer(settings.project_file(team.workspace)).get("verify"):
        return None
    return "It is not checked: the repository's `verify` has no effect until the user runs `claws trust`."


def _inputs_of(folder: Path, setup: str) -> str:
    """Differs when a merge changes the project's dependencies, without which its check could never pass."""
    entries = git.split(git.run(folder, "ls-files", "-z", "--stage"))
    words = {word.removeprefix("./") for word in re.split(r"[\s;&|'\"=]+", setup)}
    used = [entry for entry in entries if (path := entry.partition("\t")[2]) in words or _MANIFEST.search(path)]
    return hashlib.sha1(os.fsencode(git.joined([setup, *used]))).hexdigest()


def _untracked(folder: Path) -> list[str]:
    return git.split(git.run(folder, "ls-files", "-z", "--others", "--exclude-standard"))
