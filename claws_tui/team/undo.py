"""Saving what an action could lose, and restoring it."""

from collections.abc import Sequence

from claws_tui.state.folder import TeamFolder


def save_work(team: TeamFolder, actor: str, names: Sequence[str], action: str) -> None:
    """Keep these teammates' uncommitted work under a ref, before or after `action` ("forced stop", "delete")."""
