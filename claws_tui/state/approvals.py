"""Requests for the user's permission, one file for each."""

from dataclasses import dataclass
from pathlib import Path

from claws_tui.state import atomic_io, serialization
from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class Approval:
    id: str
    agent: str
    tool: str
    # One line, such as "Run: git push".
    summary: str
    # The whole command, diff or input.
    detail: str
    is_diff: bool = False
    created_at: float = 0
    # What "always" covers. Two requests with one scope are the same request.
    scope: str = ""
    # None while it waits.
    allowed: bool | None = None
    reason: str | None = None

    def to_json(self) -> atomic_io.Json:
        return {key: value for key, value in serialization.encode(self).items() if key not in ("allowed", "reason")}


def _folder(team: TeamFolder, agent: str) -> Path:
    return team.agent(agent) / "approvals"


def approval_file(team: TeamFolder, agent: str, approval_id: str) -> JsonFile[Approval]:
    fallback = {"id": approval_id, "agent": agent, "tool": "", "summary": "(lost from a damaged file)", "detail": ""}
    return JsonFile(team, _folder(team, agent) / f"{approval_id}.json", Approval, fallback)


def approval_ids(team: TeamFolder, agent: str) -> list[str]:
    return [name.removesuffix(".json") for name in atomic_io.names_in(_folder(team, agent)) if name.endswith(".json")]


def approvals_lock(team: TeamFolder) -> Path:
    return team.path / "approvals.lock"


def consent_id_path(team: TeamFolder) -> Path:
    """Returns the file that names this team's "always" answers. It is archived, so the next team starts with none."""
    return team.path / "consent.id"
