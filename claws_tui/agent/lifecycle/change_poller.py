"""Detects changes by programs that do not ring the doorbell. Comparing `stat()` results is cheaper than reading."""

from claws_tui.state import agents, inbox, locations
from claws_tui.state.atomic_io import version_of
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import info_file
from claws_tui.team.checkouts import unmerged

# Every so many polls a change is reported regardless, for whatever these files do not show.
SURE_EVERY = 12


class ChangePoller:
    def __init__(self, team: TeamFolder, name: str) -> None:
        own = (inbox.path_of(team, name), agents.desired_state_file(team, name).path)
        self._paths = (*own, info_file(team).path, locations.tasks_folder(team))
        self._team = team
        self._polls = 0
        self._seen: object = None

    def sees_change(self) -> bool:
        """Returns whether messages, tasks or the desired state may have changed since the last call."""
        before = self._seen
        self._seen = list(map(version_of, self._paths))
        self._polls += 1
        return self._seen != before or self._polls % SURE_EVERY == 0 or unmerged.head_moved(self._team)
