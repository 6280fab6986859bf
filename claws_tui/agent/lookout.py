"""Noticing a writer that did not ring, for less than it costs an idle agent to read its files."""

from claws_tui.state import agents, inbox, locations
from claws_tui.state.files import version_of
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import info_file
from claws_tui.team import unmerged

# Every so often the answer is yes regardless, for whatever these files do not show.
SURE_EVERY = 12


class Lookout:
    def __init__(self, team: TeamFolder, name: str) -> None:
        own = (inbox.path_of(team, name), agents.wish_file(team, name).path)
        self._paths = (*own, info_file(team).path, locations.tasks_folder(team))
        self._team, self._looks = team, 0
        self._seen: object = None

    def sees_change(self) -> bool:
        """Whether there may be new mail, work or orders since the last call."""
        before, self._seen = self._seen, list(map(version_of, self._paths))
        self._looks += 1
        return self._seen != before or self._looks % SURE_EVERY == 0 or unmerged.head_moved(self._team)
