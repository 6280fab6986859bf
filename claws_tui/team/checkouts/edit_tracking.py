"""Tracks authorship and overlaps around each tool call that may change files. A failure here never fails the call."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from claws_tui.config.models import is_external
from claws_tui.config.names import LEAD, USER
from claws_tui.diagnostics import log_and_continue, log_failure
from claws_tui.errors import ClawsError, explain
from claws_tui.policy.shell import effects
from claws_tui.policy.shell.argv import is_known
from claws_tui.policy.shell.unwrap import read_script
from claws_tui.repo import gitdir
from claws_tui.state import agents, task_index
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.state.goals import shared_tree
from claws_tui.state.inbox import NoticeKind
from claws_tui.state.subagent_runs import root_of
from claws_tui.team.checkouts import authorship, change_journal, lead_commits, overlaps, unmerged
from claws_tui.team.core import mail
from claws_tui.team.core.settings import model_for, settings_for


def _author(team: TeamFolder, name: str) -> str | None:
    """Returns the agent whose task an edit by `name` is part of.

    In the user's checkout, a lead with no task is an ordinary coding agent: nothing commits for it, so its edits have
    no author.
    """
    root = root_of(team, name)
    if root == USER or not gitdir.is_checkout(team.workspace):
        return None
    if root == LEAD and not task_index.read(team).held_by(LEAD) and shared_tree(team) == team.workspace:
        return None
    return root


def _names_shared_tree(team: TeamFolder, command: str) -> bool:
    """Returns whether a command that runs in a worktree names the shared tree."""
    named = rf"{re.escape(str(shared_tree(team)))}(?!/{re.escape(WORKTREES)}/)|THCLAWS_PROJECT_ROOT|\.\./\.\./"
    return re.search(named, command) is not None


def _after_command(team: TeamFolder, author: str, command: str) -> None:
    """Credits `author` with the changed files that the command could have written. Who really did is not known."""
    if agents.profile_file(team, author).get().worktree:
        authorship.after_command(team, author, command)
        return
    script = read_script(command, "/", {"TMPDIR": "/tmp"})
    outputs = [path for step in script.every_step() for path in step.outputs]
    programs = [step for step in script.every_step() if step.words and not (step.inner or effects.only_reads(step))]
    only_tests = command.strip() == settings_for(team).verify or all(map(effects.only_tests, programs))
    if script.fully_parsed and script.steps and is_known(*outputs) and only_tests:
        authorship.after_command(team, author, " ".join(outputs), tests=bool(programs))
    else:
        authorship.after_command(team, author)


@contextlib.contextmanager
def _reporting_lost_authorship(team: TeamFolder, name: str, path: Path | None) -> Iterator[None]:
    """Suppresses a failure to record authorship, and tells the user, since a task's commit may then lack a file."""
    try:
        yield
    except (ClawsError, OSError) as error:
        what = str(path or "files with a command")
        log_failure(f"record that {name} changed {what}", error)
        with log_and_continue("tell the user of an unrecorded change", ClawsError, OSError):
            author = root_of(team, name)
            text = (
                f"claws could not record that {author} changed {what}, so the commit of its task may leave changes "
                f"out. Check `git status` when the task is completed. {explain(error)}"
            )
            mail.notify(
                team, USER, text, once=NoticeKind.AUTHORSHIP_LOST.key(author, task_index.read(team).held_by(author))
            )


def before_tool(team: TeamFolder, name: str, path: Path | None, command: str = "") -> None:
    """Records that `name` is about to write `path`, or, if `path` is None, to run `command`."""
    # An external agent does not tell of all that it runs, so its whole turn is recorded as one command.
    if not is_external(model_for(team, name)):
        if path:
            change_journal.before_write(team, name, path)
        else:
            change_journal.before_command(team, name, command)
    if path is None:
        with log_and_continue("note where HEAD is", ClawsError, OSError):
            lead_commits.before_command(team, name, command)
    with _reporting_lost_authorship(team, name, path):
        author = _author(team, name)
        if author is None:
            return
        if path and (shared := authorship.relative(team, path)):
            authorship.before_write(team, author, shared)
        elif not path and (not agents.profile_file(team, author).get().worktree or _names_shared_tree(team, command)):
            authorship.before_command(team, author)


def after_tool(team: TeamFolder, name: str, path: Path | None, command: str = "") -> None:
    """Records that `name` has written `path`, or, if `path` is None, run `command`. Then looks for overlaps."""
    if path is None:
        unmerged.notice_merges(team)
        with log_and_continue("record the lead's commits", ClawsError, OSError):
            lead_commits.after_command(team, name)
    with _reporting_lost_authorship(team, name, path):
        author = _author(team, name)
        if author is None:
            return
        if path and (shared := authorship.relative(team, path)):
            authorship.after_write(team, shared)
        elif not path:
            _after_command(team, author, command)
        if author != LEAD:
            with log_and_continue("look for overlapping changes", ClawsError, OSError):
                overlaps.update(team, author)
