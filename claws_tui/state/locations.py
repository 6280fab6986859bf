"""The paths in a team's folder that hold no record: locks, pid files, logs and folders.

A record's path is given by the module that declares the record.
"""

from pathlib import Path

from claws_tui.config.names import USER
from claws_tui.state.folder import TeamFolder


def supervisor_lock(team: TeamFolder) -> Path:
    """Returns the lock that the supervisor holds while it lives."""
    return team.path / "supervisor.lock"


def supervisor_start_lock(team: TeamFolder) -> Path:
    return team.path / "supervisor.start.lock"


def supervisor_record(team: TeamFolder) -> Path:
    """Returns the file with the supervisor's pid and start time."""
    return team.path / "supervisor.pid"


def supervisor_log(team: TeamFolder) -> Path:
    return team.path / "supervisor.log"


def process_record(team: TeamFolder, name: str) -> Path:
    """Returns the file in which an agent records its own pid and start time."""
    return team.agent(name) / "pid"


def launch_record(team: TeamFolder, name: str) -> Path:
    """Returns the file in which the supervisor records the process that it started for an agent."""
    return team.agent(name) / "launched"


def commands_folder(team: TeamFolder, name: str) -> Path:
    """Returns the folder that records the running commands of an agent, or of the user."""
    return _actor_folder(team, name) / "commands"


def output_folder(team: TeamFolder, name: str) -> Path:
    """Returns the folder that keeps the whole of long outputs."""
    return _actor_folder(team, name) / "output"


def make_actor_folder(team: TeamFolder, name: str) -> Path:
    """Makes and returns the folder of an agent's, or the user's, commands and their files."""
    folder = _actor_folder(team, name)
    folder.mkdir(0o700, exist_ok=True)
    return folder


def exclude_stand_in(team: TeamFolder, name: str) -> Path:
    """Returns the file that the agent's commands see in place of git's info/exclude."""
    return _actor_folder(team, name) / "exclude"


def _actor_folder(team: TeamFolder, name: str) -> Path:
    return team.path / "user" if name == USER else team.agent(name)


def live_transcript(team: TeamFolder, name: str) -> Path:
    return team.agent(name) / "transcript.jsonl"


def archived_transcript(team: TeamFolder, name: str, ended_at: float) -> Path:
    return team.agent(name) / f"transcript.jsonl.deleted.{int(ended_at)}"


def mcp_calls_log(team: TeamFolder, name: str) -> Path:
    return team.agent(name) / "mcp-calls.jsonl"


def run_lock(team: TeamFolder) -> Path:
    """Returns the lock that `claws run` holds."""
    return team.path / "run.lock"


def create_lock(team: TeamFolder) -> Path:
    return team.path / "create.lock"


def teammate_lock(team: TeamFolder, name: str) -> Path:
    """Returns the lock that is held while a teammate is spawned or removed. Names that differ in case share it."""
    return team.path / "agents" / f".{name.lower()}.lock"


def subagent_spawn_lock(team: TeamFolder) -> Path:
    return team.path / "subagents" / "spawn.lock"


def tmux_lock(team: TeamFolder) -> Path:
    return team.path / "tmux.lock"


def tasks_folder(team: TeamFolder) -> Path:
    return team.path / "tasks"


def git_folder(team: TeamFolder) -> Path:
    """Returns the folder in which the team keeps what it knows of git."""
    return team.path / "git"


def make_git_folder(team: TeamFolder) -> None:
    """Makes `git_folder`. Raises FileNotFoundError if the team was deleted, so as not to bring it back."""
    git_folder(team).mkdir(0o700, exist_ok=True)
