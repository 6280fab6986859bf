"""Decides which check work must pass: the one in the settings, or a detected one that passes before any work."""

from dataclasses import dataclass

from claws_tui.config.names import RUNTIME, USER
from claws_tui.state import atomic_io, checks, events
from claws_tui.state.checks import Baseline
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.team.checkouts import users_project
from claws_tui.team.checks import run
from claws_tui.team.core import goals, mail
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution.commands import Progress
from claws_tui.text import head_and_tail, one_line

_MAX_QUOTED_CHARACTERS = 1500


@dataclass(frozen=True)
class Requirement:
    # None if work goes unchecked.
    command: str | None = None
    is_detected: bool = False
    # Why work goes unchecked although the project has a check.
    why_unchecked: str | None = None

    @property
    def note(self) -> str | None:
        return f"It is not checked: {self.why_unchecked}." if self.why_unchecked else None


def known_check(team: TeamFolder) -> Requirement:
    """Returns the project's check, whether or not it may run unasked or is known to work."""
    settings = settings_for(team)
    if settings.verify:
        return Requirement(settings.verify)
    if users_project.awaits_trust(team, "verify"):
        return Requirement(why_unchecked="the repository's `verify` has no effect until the user runs `claws trust`")
    if not settings.detect:
        return Requirement()
    return Requirement(users_project.project_in(team.workspace).check, is_detected=True)


def expected_check(team: TeamFolder, actor: str) -> Requirement:
    """Returns the check that `actor` should expect to be held to. It runs nothing."""
    known = _permitted_check(team, actor)
    baseline = checks.baseline_file(team).get()
    return _judged_by(baseline) if known.is_detected and baseline.command == known.command else known


def required_check(team: TeamFolder, actor: str, progress: Progress) -> Requirement:
    """Returns the check that work must pass. A detected one is first tried on the starting commit."""
    known = _permitted_check(team, actor)
    if not (known.is_detected and known.command):
        return known
    baseline = _current_baseline(team, known.command)
    if baseline is None:
        team.prepare()
        with progress.holding_one_of([checks.baseline_lock(team)], "the check of the starting commit"):
            baseline = _try_baseline(team, actor, known.command, progress)
    return _judged_by(baseline)


def try_baseline_early(team: TeamFolder, actor: str, progress: Progress) -> None:
    """Tries a detected check on the starting commit, unless another agent is doing so. For a background thread."""
    known = _permitted_check(team, actor)
    if known.is_detected and known.command:
        with atomic_io.try_lock(checks.baseline_lock(team)) as is_free:
            if is_free:
                _try_baseline(team, actor, known.command, progress)


def _permitted_check(team: TeamFolder, actor: str) -> Requirement:
    known = known_check(team)
    if not (known.is_detected and known.command):
        return known
    if goals.tip(team) is None:
        return Requirement()
    if users_project.may_run_unasked(team, actor, known.command):
        return known
    return Requirement(
        why_unchecked=f"the detected check `{one_line(known.command)}` may not run unasked here. The user can allow it "
        "with `claws init`"
    )


def _judged_by(baseline: Baseline) -> Requirement:
    if baseline.ok:
        return Requirement(baseline.command, is_detected=True)
    return Requirement(
        why_unchecked=f"the detected check `{one_line(baseline.command)}` fails on the starting commit "
        f"({baseline.verdict})"
    )


def _current_baseline(team: TeamFolder, command: str) -> Baseline | None:
    """A pass holds for the team's life. A failure holds until the commit or the environment changes."""
    baseline = checks.baseline_file(team).get()
    if baseline.command != command:
        return None
    if baseline.ok:
        return baseline
    is_same = baseline.commit == goals.tip(team) and baseline.environment == users_project.installed_state(team)
    return baseline if is_same else None


def _try_baseline(team: TeamFolder, actor: str, command: str, progress: Progress) -> Baseline:
    """The caller holds the baseline's lock."""
    known = _current_baseline(team, command)
    if known is not None:
        return known
    commit = goals.tip(team) or "HEAD"
    environment = users_project.installed_state(team)
    before = checks.baseline_file(team).get()
    progress.say("Trying the detected check on the starting commit.")
    check = run.check_commit(team, actor, commit, command, "the starting commit", progress)
    baseline = checks.baseline_file(team).write(Baseline(command, check.ok, check.verdict, commit, environment))
    if check.ok:
        text = f"found the check `{one_line(command)}`, which passes on the starting commit"
        events.record(team, RUNTIME, EventKind.CHECK_DETECTED, text, command=command)
    elif before.command != command:
        text = f"found that the check `{one_line(command)}` fails on the starting commit"
        events.record(team, RUNTIME, EventKind.CHECK_UNUSABLE, text, command=command)
        advice = "Work goes unchecked until it passes. Mend it, or set `verify` to a command that works."
        mail.notify(team, USER, f"{check} {advice}\n\n{head_and_tail(check.output, _MAX_QUOTED_CHARACTERS)}")
    return baseline
