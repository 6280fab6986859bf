"""Telling an external agent's own process what it did through `claws mcp`, which is another process."""

from pathlib import Path

from claws_tui.agent.core.context import AgentContext
from claws_tui.state import atomic_io, doorbell, locations, transcript_entries
from claws_tui.state.folder import TeamFolder
from claws_tui.state.transcript_entries import (
    Facts,
    FactsEntry,
)
from claws_tui.tools.base import Result

SERVER_NAME = "claws"


def _path(team: TeamFolder, name: str) -> Path:
    return locations.mcp_calls_log(team, name)


def store(team: TeamFolder, name: str, result: Result) -> None:
    """Stores what the agent must remember of a call, for `collect` to find."""
    if result.facts != Facts() or result.mail:
        entry = FactsEntry(result.facts, result.text if result.mail else None, mail=result.mail)
        with atomic_io.locked(_path(team, name).with_suffix(".lock")):
            atomic_io.append_lines(_path(team, name), transcript_entries.to_line(entry), durable=True)
        doorbell.ring(doorbell.agent_bell(team, name))


def collect(context: AgentContext) -> None:
    """Moves the stored calls into the transcript, so that reminders and idle notifications know of them."""
    path = _path(context.team, context.name)
    if not path.exists():
        return
    with atomic_io.locked(path.with_suffix(".lock")):
        # Lines that an earlier version left have no type.
        for entry in transcript_entries.parse_all(line | {"type": "facts"} for line in atomic_io.read_lines(path)):
            context.conversation.record(entry)
            if isinstance(entry, FactsEntry) and entry.text:
                context.log.prompt(entry.text)
        path.unlink(missing_ok=True)
