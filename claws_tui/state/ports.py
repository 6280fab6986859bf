"""The block of ports that a named team has taken."""

from dataclasses import dataclass
from pathlib import Path

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile

FIRST_PORT = 4100


@dataclass(frozen=True)
class Ports:
    first: int = FIRST_PORT


def ports_file(team: TeamFolder) -> JsonFile[Ports]:
    return JsonFile(team, team.path / "ports.json", Ports)


def ports_lock(team: TeamFolder) -> Path:
    """Returns the lock that all the named teams of a workspace share."""
    return team.path.parent / "ports.lock"
