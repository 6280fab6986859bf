"""Telling an outside agent's own process what it did through `claws mcp`, which is another process."""

from pathlib import Path

from claws_tui.agent.session import Session
from claws_tui.state import doorbell, files, locations
from claws_tui.state.folder import TeamFolder
from claws_tui.tools.tool import Result

SERVER_NAME = "claws"


def _path(team: TeamFolder, name: str) -> Path:
    return locations.mcp_calls_log(team, name)


def leave(team: TeamFolder, name: str, result: Result) -> None:
    if result.facts or result.mail:
        entry = {"facts": result.facts, "mail": result.mail, "text": result.text if result.mail else None}
        with files.locked(_path(team, name).with_suffix(".lock")):
            files.append_lines(_path(team, name), files.dump(entry), durable=True)
        doorbell.ring(doorbell.agent_bell(team, name))


def collect(session: Session) -> None:
    """Move what was left into the transcript, so that reminders and idle notices know of it."""
    if (path := _path(session.team, session.name)).exists():
        with files.locked(path.with_suffix(".lock")):
            for entry in files.read_lines(path):
                session.conversation.record("facts", **entry)
                if entry.get("text"):
                    session.log.prompt(entry["text"])
            path.unlink(missing_ok=True)
