"""The reviewing agent: a sub-agent with a fresh context and no write tools, in a checkout of the merged result."""

import time
import uuid
from dataclasses import replace

from claws_tui.config.definitions import find_definition
from claws_tui.config.names import LEAD, RUNTIME, USER
from claws_tui.errors import ClawsError
from claws_tui.repo import git
from claws_tui.state import events, merge_markers, subagent_runs, submissions, tasks
from claws_tui.state import goals as goal_files
from claws_tui.state.agents import Profile
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.subagent_runs import Run
from claws_tui.state.submissions import ReviewVerdict
from claws_tui.team.access import file_classification, permission_modes
from claws_tui.team.checks.trial import Trial
from claws_tui.team.core import classification, goals
from claws_tui.team.execution.commands import Progress
from claws_tui.team.merge.candidate import Candidate
from claws_tui.team.subagents import spawning
from claws_tui.team.tasks import claiming
from claws_tui.text import head_and_tail, plain

DEFINITION = "reviewer"
TIMEOUT_SECONDS = 1800
_TOOLS = ("Read", "Glob", "Grep", "Bash")
_MAX_DIFF_CHARACTERS = 60_000
_JOB = """\
Review a change by {name} before it is merged into {into}. Your working folder is a checkout of the merged result, \
where you can read and run the code. You cannot change the work.

Judge whether the change does what was asked, and whether it breaks anything. Ask for changes only for a real fault, \
not for taste. Then call SubmitReview once. Each finding names the file and line, what is wrong, and how you know.\
"""


def start(team: TeamFolder, tried: Candidate, progress: Progress) -> None:
    """Starts a reviewer for the candidate's submission, and returns at once."""
    submission = tried.submission
    name = submission.name
    checkout = Trial(team, goal_files.review_worktree(team, name), 0)
    failure = checkout.check_out(submission.actor, tried.new, progress)
    definition = find_definition(team.workspace, DEFINITION)
    model, warning = spawning.choose_model(team, USER, definition)
    identity = uuid.uuid4()
    run = Run(
        id=identity.hex[:8],
        parent=USER,
        key=f"agent:{DEFINITION}:subagent:{identity}",
        task="\n\n".join(filter(None, [*_brief(team, tried), str(failure or "")])),
        label=f"review of {name}",
        path=f"{DEFINITION}/{name}",
        tools_allow=_TOOLS,
        timeout_seconds=definition.run_timeout_seconds or TIMEOUT_SECONDS,
        warning=warning,
        created_at=time.time(),
        # Its verdict is its report.
        reported=1,
        reviews=name,
    )
    profile = Profile(
        cwd=str(checkout.path.relative_to(team.workspace)),
        definition=DEFINITION,
        model=model,
        thinking=definition.thinking,
        permission_mode=permission_modes.mode_of(team, LEAD),
    )
    _store(team, name, submission.commit, ReviewVerdict(run.name))
    spawning.enqueue(team, USER, run, profile, informed_by=name)
    spawning.record_start(team, RUNTIME, run)


def _brief(team: TeamFolder, tried: Candidate) -> list[str]:
    """Returns the reviewer's first message: the job, the tasks, its predecessor's findings and the diff."""
    name = tried.submission.name
    own = set(tried.work.own if tried.work else ())
    ids = [each for each in merge_markers.unmerged_ids(team) if merge_markers.unmerged_commit(team, each) in own]
    theirs = [task for task in (tasks.task_file(team, each).get() for each in ids) if task.owner == name]
    asked = [claiming.briefing(team, task) for task in theirs]
    if not asked:
        asked = [f"It belongs to no task. The team's goal:\n{goals.current(team).text}"]
    verdicts = submissions.reviews_file(team, name).get().by_commit.values()
    earlier = [f"An earlier review of this work found:\n{each.findings}" for each in verdicts if each.approved is False]
    return [_JOB.format(name=name, into=tried.submission.into), *asked, *earlier[-1:], _diff(team, tried)]


def _diff(team: TeamFolder, tried: Candidate) -> str:
    workspace = team.workspace
    name = tried.submission.name
    paths = git.split(git.run(workspace, "diff-tree", "-r", "-z", "--name-only", tried.old, tried.new, "--"))
    levels = {path: file_classification.level_of(team, workspace / path) for path in paths}
    hidden = [f":(exclude,literal){path}" for path in paths if not classification.may_see(team, name, levels[path])]
    patch = git.run(workspace, "diff-tree", "-r", "--patch", "--find-renames", tried.old, tried.new, "--", ".", *hidden)
    shown = head_and_tail(plain(patch), _MAX_DIFF_CHARACTERS)
    return f"The change, which `git diff {tried.old[:12]} HEAD` prints whole:\n{shown}"


def give_verdict(team: TeamFolder, actor: str, approved: bool, findings: str) -> None:
    """Stores a reviewer's verdict on the one commit that it was started for."""
    name = subagent_runs.run_file(team, actor).get().reviews or ""
    verdicts = submissions.reviews_file(team, name).get().by_commit if name else {}
    commit = next((key for key, each in verdicts.items() if each.reviewer == actor and each.approved is None), None)
    if commit is None:
        raise ClawsError("No review of yours is open: you have given your verdict, or it was called off.")
    if not (approved or findings.strip()):
        raise ClawsError("Say in `findings` what must change.")
    _store(team, name, commit, replace(verdicts[commit], approved=approved, findings=findings))
    if approved:
        events.record(team, actor, EventKind.REVIEW_APPROVED, f"approved the work of {name}", agent=name)


def _store(team: TeamFolder, name: str, commit: str, verdict: ReviewVerdict) -> None:
    file = submissions.reviews_file(team, name)
    with file.lock():
        file.update(by_commit=file.get().by_commit | {commit: verdict})
