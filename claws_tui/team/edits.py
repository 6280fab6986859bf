"""What follows from an agent's having changed files. None of it may fail the tool that changed them."""

import contextlib
import re
from pathlib import Path

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError
from claws_tui.policy import effects
from claws_tui.policy.script import read_script
from claws_tui.policy.words import is_known
from claws_tui.repo import layout
from claws_tui.state import agents, queue
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.state.runs import root_of
from claws_tui.team import overlaps, shared_edits, unmerged
from claws_tui.team.settings import settings_for


def _author(team: TeamFolder, name: str) -> str | None:
    """Whose task the edit is part of. A lead with no task is an ordinary coding agent, and nothing commits for it."""
    root = root_of(team, name)
    if root == USER or not layout.is_checkout(team.workspace) or (root == LEAD and not queue.read(team).held_by(LEAD)):
        return None
    return root


def _reaches_out(team: TeamFolder, command: str) -> bool:
    """Whether a command that runs in a worktree names the shared tree."""
    named = rf"{re.escape(str(team.workspace))}(?!/{re.escape(WORKTREES)}/)|THCLAWS_PROJECT_ROOT|\.\./\.\./"
    return re.search(named, command) is not None


def _after_command(team: TeamFolder, author: str, command: str) -> None:
    """Nobody can tell who changed a file while a command ran, so this goes by what the command could have written."""
    if agents.profile_file(team, author).get().worktree:
        return shared_edits.after_command(team, author, command)
    script = read_script(command, "/", {"TMPDIR": "/tmp"})
    outputs = [path for step in script.every_step() for path in step.outputs]
    programs = [step for step in script.every_step() if step.words and not (step.inner or effects.only_reads(step))]
    only_tests = command.strip() == settings_for(team).verify or all(map(effects.only_tests, programs))
    if script.is_whole and script.steps and is_known(*outputs) and only_tests:
        return shared_edits.after_command(team, author, " ".join(outputs), tests=bool(programs))
    return shared_edits.after_command(team, author)


def before_tool(team: TeamFolder, name: str, path: Path | None, command: str = "") -> None:
    """`name` is about to write `path`, or, with None, to run `command`."""
    with contextlib.suppress(ClawsError, OSError):
        if (author := _author(team, name)) is None:
            return
        if path and (shared := shared_edits.relative(team, path)):
            shared_edits.before_write(team, author, shared)
        elif not path and (not agents.profile_file(team, author).get().worktree or _reaches_out(team, command)):
            shared_edits.before_command(team, author)


def after_tool(team: TeamFolder, name: str, path: Path | None, command: str = "") -> None:
    """`name` has written `path`, or, with None, run `command`."""
    with contextlib.suppress(ClawsError, OSError):
        if path is None:
            unmerged.notice_merges(team)
        if (author := _author(team, name)) is None:
            return
        if path and (shared := shared_edits.relative(team, path)):
            shared_edits.after_write(team, shared)
        elif not path:
            _after_command(team, author, command)
        if author != LEAD:
            overlaps.update(team, author)
