"""Checks the set-up and the state, and repairs what can be repaired without losing anything."""

import functools
import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import replace

from claws_tui.config.definitions import load_definitions
from claws_tui.errors import ClawsError, explain
from claws_tui.repo import git, git_version, worktrees
from claws_tui.state import agents, atomic_io, inbox, locations, repair, subagent_runs, tasks
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import agent_names, roster_file
from claws_tui.state.tasks import TaskState
from claws_tui.team.access import repo_trust
from claws_tui.team.checkouts import provision
from claws_tui.team.core import supervision
from claws_tui.team.core.settings import check_options
from claws_tui.team.doctor import cluster_findings, model_findings, sandbox_findings, setup_findings
from claws_tui.team.doctor.findings import Finding, Found, Severity
from claws_tui.team.execution import commands
from claws_tui.team.status.overview import ProblemCode, overview
from claws_tui.team.subagents import control
from claws_tui.team.tasks.task_queue import release_all
from claws_tui.text import listing, one_line

LEAST_GIT = git_version.MINIMUM


def examine(
    team: TeamFolder, *, fix: bool = False, tools: Collection[str] = (), commands: Collection[str] = ()
) -> list[Finding]:
    """Returns the findings of `claws doctor`. With `fix`, makes the repairs too.

    `tools` and `commands` are the names of the built-in ones, which the packages above this one know.
    """
    findings: list[Finding] = []
    set_up = functools.partial(setup_findings.check, tools=tools, commands=commands)
    checks: dict[str, Callable[[TeamFolder], Found]] = {**_CHECKS, "set-up": set_up}
    for area, check in checks.items():
        try:
            findings += [Finding(area, *found) for found in check(team)] or [Finding(area, Severity.OK, "in order")]
        except (ClawsError, OSError) as error:
            findings.append(Finding(area, Severity.PROBLEM, explain(error)))
    return [_repaired(finding) if fix else finding for finding in findings]


def _repaired(finding: Finding) -> Finding:
    if finding.fix is None:
        return finding
    try:
        finding.fix()
    except (ClawsError, OSError) as error:
        return replace(finding, text=f"{finding.text} It could not be repaired: {explain(error)}", fix=None)
    return replace(finding, verdict=Severity.FIXED, fix=None)


def _check_git(team: TeamFolder) -> Found:
    version = git.run(team.workspace, "--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < LEAST_GIT:
        yield Severity.PROBLEM, f"{version} is too old to try a merge safely. Install 2.34 or later."
    elif not (team.workspace / ".git").exists():
        yield Severity.WARNING, f"{team.workspace} is no repository. The first worktree teammate makes it one."
    else:
        yield Severity.OK, version
    for path, record in worktrees.broken_links(team.workspace).items():
        if record:
            text = f"The links of the worktree {path} are from before the workspace was moved or copied."
            yield Severity.PROBLEM, text, functools.partial(worktrees.reconnect_all, team.workspace)
        else:
            yield Severity.WARNING, f"{path} is not a worktree of this repository, so claws does not use it."


def _check_settings(team: TeamFolder) -> Found:
    yield from ((Severity.PROBLEM, problem) for problem in load_definitions(team.workspace)[1].values())
    yield from ((Severity.WARNING, warning) for warning in check_options(team, {}).warnings)
    if waiting := repo_trust.untrusted(team):
        yield (
            Severity.WARNING,
            f"These wait for `claws trust`: {listing((one_line(line, 200) for line in waiting), len(waiting))}",
        )


def _check_state(team: TeamFolder) -> Found:
    if not team.path.is_dir():
        return
    if team.path.stat().st_mode & 0o077:
        yield Severity.PROBLEM, f"{team.path} can be read by other users.", lambda: team.path.chmod(0o700)
    # Reading a damaged file is what sets it aside.
    inbox.history(team, limit=0)
    tasks.all_tasks(team)
    for problem in overview(team).problems:
        # The settings' warnings are reported with the settings.
        if problem.code is not ProblemCode.SETTINGS_WARNING:
            yield Severity.PROBLEM, problem.text
    for path in repair.damaged_files(team):
        yield Severity.WARNING, f"{path} was damaged and set aside. Delete it once you have looked at it."
    if (free := shutil.disk_usage(team.path).free) < 100 * 1024**2:
        yield Severity.WARNING, f"Only {free // 1024**2} MB of the disk is free."
    yield from _check_agents(team)
    yield from _check_tasks(team)


def _check_agents(team: TeamFolder) -> Found:
    for name in supervision.all_agent_names(team):
        recorded = atomic_io.names_in(locations.commands_folder(team, name))
        if not agents.is_alive(team, name) and any(map(str.isdigit, recorded)):
            yield (
                Severity.PROBLEM,
                f"{name} is gone, but left commands.",
                functools.partial(commands.end_all, team, name),
            )
    for name in roster_file(team).get().names:
        deleted = agents.profile_file(team, name).get().worktree and not (team.worktree(name) / ".git").exists()
        if deleted and git.resolve(team.workspace, f"refs/heads/{team.branch(name)}"):
            text = f"The worktree of {name} is gone; its commits are on {team.branch(name)}."
            yield Severity.PROBLEM, text, functools.partial(provision.restore, team, name)
    for run in subagent_runs.listed_runs(team):
        if run.wedged:
            yield (
                Severity.PROBLEM,
                f"The sub-agent {run.title} kept dying.",
                functools.partial(control.archive, team, run),
            )


def _check_tasks(team: TeamFolder) -> Found:
    unfinished = [task for task in tasks.all_tasks(team) if task.status is not TaskState.COMPLETED]
    for owner in sorted({task.owner for task in unfinished if task.owner} - set(agent_names(team))):
        release = functools.partial(release_all, team, owner, f"{owner} had this task, and is not on the roster.")
        yield Severity.PROBLEM, f"{owner} has tasks, but is not on the roster.", release


_CHECKS = {
    "git": _check_git,
    "credentials": model_findings.check,
    "sandbox": sandbox_findings.check,
    "cluster": cluster_findings.check,
    "settings": _check_settings,
    "state": _check_state,
}
