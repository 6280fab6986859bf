"""The files that each teammate has changed, as last measured."""

from dataclasses import dataclass

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import Document


@dataclass(frozen=True)
class Footprint:
    """The files that a teammate has changed and the target lacks, committed or not."""

    # Differs whenever those files, its HEAD or the target do.
    stamp: str = ""
    paths: tuple[str, ...] = ()
    head: str = ""
    shared: bool = False
    dirty: bool = False
    # A commit with its files as they are, once one has been needed.
    commit: str | None = None


def footprint_file(team: TeamFolder, name: str) -> Document[Footprint]:
    return Document(team, team.agent(name) / "footprint.json", Footprint, durable=False)
