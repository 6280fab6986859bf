"""The plan that a teammate under plan approval last submitted."""

from dataclasses import dataclass

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class Plan:
    request_id: str = ""
    # The task that the teammate held when it submitted this.
    task_id: str | None = None
    # None until the lead has reviewed it.
    approved: bool | None = None


def plan_file(team: TeamFolder, name: str) -> JsonFile[Plan]:
    return JsonFile(team, team.agent(name) / "plan.json", Plan)
