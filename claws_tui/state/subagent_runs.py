"""Sub-agent runs. Each has a folder like any agent's, and this record of why it exists and how it ended."""

from dataclasses import dataclass
from enum import StrEnum

from claws_tui.config.names import SUBAGENT_PREFIX, USER
from claws_tui.state import atomic_io
from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


class RunOutcome(StrEnum):
    SUCCESS = "success"
    ERROR = "error"
    TIMEOUT = "timeout"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Run:
    id: str
    parent: str
    key: str = ""
    task: str = ""
    task_name: str | None = None
    label: str | None = None
    # Its X-Claws-Agent header: the parent's, a slash, and its task name or id.
    path: str = ""
    depth: int = 1
    # Fixed at spawn, so that a later change of settings cannot widen them.
    may_spawn: bool = False
    tools_allow: tuple[str, ...] | None = None
    tools_deny: tuple[str, ...] = ()
    require_sandbox: bool = False
    session: bool = False
    delete_when_done: bool = False
    timeout_seconds: float = 0
    # The parent's model, to fall back on if the provider turns out not to have this run's.
    fallback_model: str | None = None
    warning: str | None = None
    created_at: float = 0
    started_at: float | None = None
    ended_at: float | None = None
    # None while it is live. A session goes back to None with each follow-up.
    outcome: RunOutcome | None = None
    result: str = ""
    # How many times it has ended, and how many of those its parent has been told of.
    endings: int = 0
    reported: int = 0
    # Who is being told of the latest ending, while that is under way.
    report_to: str | None = None
    killed: bool = False
    # It kept dying, and is left for `claws doctor --fix`.
    wedged: bool = False
    archived: bool = False
    # Set for the review gate's reviewer: whose work it reviews.
    reviews: str | None = None

    @property
    def name(self) -> str:
        return SUBAGENT_PREFIX + self.id

    @property
    def title(self) -> str:
        return self.label or self.task_name or self.id

    @property
    def live(self) -> bool:
        return self.outcome is None

    @property
    def takes_messages(self) -> bool:
        return self.live or (self.session and not (self.killed or self.wedged or self.archived))


def run_file(team: TeamFolder, name: str) -> JsonFile[Run]:
    fallback = {"id": name.removeprefix(SUBAGENT_PREFIX), "parent": USER}
    return JsonFile(team, team.agent(name) / "run.json", Run, fallback)


def list_run(team: TeamFolder, run: Run, listed: bool) -> None:
    """Adds or removes the marker of a run that is not archived, which saves reading every run to list them."""
    marker = team.path.joinpath("listed-runs", run.id)
    if listed:
        atomic_io.write_atomic(marker, b"")
    else:
        marker.unlink(missing_ok=True)


def listed_runs(team: TeamFolder) -> list[Run]:
    """Returns the runs that are not archived, oldest first."""
    ids = [name for name in atomic_io.names_in(team.path / "listed-runs") if name.isalnum()]
    runs = filter(None, (run_file(team, SUBAGENT_PREFIX + run_id).read() for run_id in ids))
    return sorted(runs, key=lambda run: run.created_at)


def children_of(team: TeamFolder, parent: str) -> list[Run]:
    return [run for run in listed_runs(team) if run.parent == parent]


def live_children(team: TeamFolder, parent: str) -> list[Run]:
    """Returns the sub-agents of `parent` that are live, or whose end it has not been told of."""
    return [run for run in children_of(team, parent) if run.live or run.reported < run.endings]


def root_of(team: TeamFolder, name: str) -> str:
    """Returns the lead, teammate or user that a sub-agent ultimately works for. Any other name is returned as it is."""
    while name.startswith(SUBAGENT_PREFIX):
        name = run_file(team, name).get().parent
    return name


def is_reviewer(team: TeamFolder, name: str) -> bool:
    return name.startswith(SUBAGENT_PREFIX) and run_file(team, name).get().reviews is not None
