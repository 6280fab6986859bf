"""How often hooks have sent each agent back to work."""

from dataclasses import dataclass, field

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class HookBlocks:
    """How many times hooks have sent an agent back, for the latest claim or turn under each event."""

    occasions: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)


def blocks_file(team: TeamFolder, name: str) -> JsonFile[HookBlocks]:
    return JsonFile(team, team.agent(name) / "hook-blocks.json", HookBlocks, durable=False)
