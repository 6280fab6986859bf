"""Which agents wrote which files of the shared tree."""

from dataclasses import dataclass, field

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile
from claws_tui.state.locations import git_folder


@dataclass(frozen=True)
class FileAuthorship:
    by: tuple[str, ...] = ()
    # The file as the last agent left it; None while one is writing it.
    stamp: str | None = None
    # Somebody who is not an agent has changed it too.
    mixed: bool = False
    # The workspace's HEAD when it was first written.
    base: str | None = None
    # It counts as mixed only because it changed while the agent's tests ran.
    doubtful: bool = False


@dataclass(frozen=True)
class AuthorshipRecord:
    paths: dict[str, FileAuthorship] = field(default_factory=dict)


def authorship_file(team: TeamFolder) -> JsonFile[AuthorshipRecord]:
    return JsonFile(team, git_folder(team) / "shared-edits.json", AuthorshipRecord, durable=False)
