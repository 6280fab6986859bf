"""The files that each teammate has changed, as last measured."""

from dataclasses import dataclass

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class ChangedFiles:
    """The files that a teammate has changed and the target lacks, committed or not."""

    # Differs whenever those files, its HEAD or the target do.
    stamp: str = ""
    paths: tuple[str, ...] = ()
    head: str = ""
    shared: bool = False
    dirty: bool = False
    # A commit with its files as they are, once one has been needed.
    commit: str | None = None


def changed_files_file(team: TeamFolder, name: str) -> JsonFile[ChangedFiles]:
    return JsonFile(team, team.agent(name) / "footprint.json", ChangedFiles, durable=False)
