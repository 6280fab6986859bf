"""The stored classification levels: each agent's, and those that files took from their writers."""

from dataclasses import dataclass, field

from claws_tui.config.enums import Level
from claws_tui.config.names import RUNTIME, USER
from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class Withheld:
    """The text that was taken out of a control message, kept for when its recipient escalates."""

    id: str
    level: Level
    text: str


@dataclass(frozen=True)
class AgentLevel:
    level: Level = Level.PUBLIC
    withheld: tuple[Withheld, ...] = ()


@dataclass(frozen=True)
class Writer:
    """An agent above PUBLIC that has commands running. Any file that changes within its reach takes its level."""

    level: Level
    since: float
    # Its worktree, if it has one, relative to the workspace.
    worktree: str | None = None


@dataclass(frozen=True)
class FileLevels:
    # By path from the top of a checkout, so that a mark follows its file through a merge.
    paths: dict[str, Level] = field(default_factory=dict)
    # By the folder in which the agent's commands are recorded.
    writers: dict[str, Writer] = field(default_factory=dict)


def agent_level_file(team: TeamFolder, name: str) -> JsonFile[AgentLevel]:
    # A level that is lost from a damaged file must not come back as PUBLIC.
    return JsonFile(team, team.agent(name) / "taint.json", AgentLevel, {"level": Level.RESTRICTED.value})


def level_of_agent(team: TeamFolder, name: str) -> Level:
    """Returns the agent's classification level. What the user and the runtime say is PUBLIC."""
    stored = None if name in (USER, RUNTIME) else agent_level_file(team, name).read()
    return stored.level if stored else Level.PUBLIC


def file_levels_file(team: TeamFolder) -> JsonFile[FileLevels]:
    """Returns the workspace's file levels. All teams share them, since files outlast the team that wrote them."""
    return JsonFile(team, team.workspace / ".thclaws" / "state" / "classified.json", FileLevels)
