"""Which commits the team's agents made, and which commits of the user's they were given to build on."""

from collections.abc import Iterable
from pathlib import Path

from claws_tui.state import atomic_io, locations
from claws_tui.state.folder import TeamFolder


def _path(team: TeamFolder) -> Path:
    return locations.git_folder(team) / "origins.jsonl"


def read(team: TeamFolder) -> tuple[set[str], list[str]]:
    """Returns the agents' commits, and the user's."""
    entries = list(atomic_io.read_lines(_path(team)))
    own = {str(entry["own"]) for entry in entries if "own" in entry}
    return own, [str(entry["given"]) for entry in entries if "given" in entry]


def add(team: TeamFolder, *, own: Iterable[str] = (), given: Iterable[str] = ()) -> None:
    entries = [*({"own": commit} for commit in own), *({"given": commit} for commit in given)]
    if entries and team.path.is_dir():
        atomic_io.append_lines(_path(team), b"".join(map(atomic_io.dump, entries)))
