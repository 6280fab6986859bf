"""What follows from an agent's having changed files."""

from pathlib import Path

from claws_tui.state.folder import TeamFolder


def before_tool(team: TeamFolder, name: str, path: Path | None) -> None:
    """`name` is about to write `path`, or, with None, to run a command."""


def after_tool(team: TeamFolder, name: str, path: Path | None) -> None:
    """`name` has written `path`, or, with None, run a command."""


def warnings(team: TeamFolder) -> dict[str, list[str]]:
    """For each teammate whose changes overlap another's, a line about each overlap. Reads files, never git."""
    return {}
