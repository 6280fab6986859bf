"""When the user last looked at the team."""

from dataclasses import dataclass

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class Seen:
    """When a workstation last showed the team, and what it had cost by then."""

    at: float = 0
    spent_usd: float = 0


def seen_file(team: TeamFolder) -> JsonFile[Seen]:
    return JsonFile(team, team.path / "seen.json", Seen, durable=False)
