"""Finds the work that a team's agents did for its goal, among the commits of a branch."""

from collections.abc import Sequence

from claws_tui.repo import own_work
from claws_tui.repo.own_work import Origins, OwnWork
from claws_tui.state import commit_origins, goals
from claws_tui.state.folder import TeamFolder


def beyond(team: TeamFolder, target: str, tips: Sequence[str], landed: Sequence[str] = ()) -> OwnWork:
    """Returns what `tips` have that the commit `target` lacks. Commits up to `landed` count as squashed into it."""
    own, given = commit_origins.read(team)
    origins = Origins(own, given, goals.current_file(team).get().base)
    return own_work.find(team.workspace, target, tips, origins, landed)
