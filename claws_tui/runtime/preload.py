"""What the supervisor loads before it forks, so that all agents share one copy and none waits for an import.

These are import statements and not strings, so that a rename fails in mypy and here. tests/runtime/test_preload.py
fails if an agent has to import anything more in its first turn.
"""

# ruff: noqa: F401

import concurrent.futures.thread
import contextlib
import encodings.idna
from pathlib import Path

import anyio._backends._asyncio
import pathspec
import psutil
import tree_sitter
import tree_sitter_bash
import yaml

import claws_tui.agent.drivers.native.loop
import claws_tui.agent.lifecycle.main
import claws_tui.models.messages_api.adapter
import claws_tui.repo.trees
import claws_tui.team.checkouts.sync
import claws_tui.team.core.model_lists
from claws_tui.config.models import FAMILIES, check_model, resolve_alias
from claws_tui.config.providers import BUILT_IN
from claws_tui.errors import ClawsError
from claws_tui.models.warm_up import warm_up
from claws_tui.project import detect
from claws_tui.repo import git, git_version
from claws_tui.shell import sandbox
from claws_tui.state import agents, checkpoints, serialization, transcript, transcript_entries
from claws_tui.state.checks import Baseline
from claws_tui.state.goals import Goal
from claws_tui.state.inbox import Message
from claws_tui.state.levels import FileLevels
from claws_tui.state.models import Backoffs, ModelCapabilities
from claws_tui.state.roster import Member, Roster, TeamInfo
from claws_tui.state.tasks import Task, TaskDetails
from claws_tui.state.usage import Usage


def preload() -> None:
    """Fills the caches that each agent would otherwise fill for itself."""
    # Agents run without git, and are told that it is missing when they need it.
    with contextlib.suppress(ClawsError):
        git.load()
    git_version.installed()
    warm_up()
    check_model(resolve_alias(FAMILIES[0]), BUILT_IN["anthropic"])
    transcript_entries.prepare_types()
    serialization.prepare(agents.Activity, agents.DesiredState, agents.Profile, agents.Status)
    serialization.prepare(Goal, Member, Message, Roster, Task, TaskDetails, TeamInfo, Usage)
    serialization.prepare(Backoffs, Baseline, checkpoints.Record, FileLevels, ModelCapabilities)
    sandbox.available()
    _compile_globs()


def _compile_globs() -> None:
    """Runs the globs that every agent does, in a folder of ours. Compiling even one copies 60 pages into a fork."""
    here = Path(__file__).parent
    detect.candidates(here)
    for pattern in (transcript.ARCHIVED_NAMES, "*"):
        list(here.glob(pattern))
