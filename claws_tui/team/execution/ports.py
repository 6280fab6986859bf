"""CLAWS_PORT: ten ports for each teammate, which no other of any team in the workspace has."""

import itertools

from claws_tui.state import atomic_io
from claws_tui.state.folder import TeamFolder, teams_in
from claws_tui.state.ports import FIRST_PORT, Ports, ports_file, ports_lock
from claws_tui.state.roster import roster_file
from claws_tui.state.subagent_runs import root_of

FOR_A_TEAMMATE = 10
FOR_A_TEAM = 1000


def _first_port(team: TeamFolder) -> int:
    """Returns the first port of the team's block.

    The default team has the first block. A named team takes the lowest free one when it first needs it.
    """
    if team.key and ports_file(team).read() is None:
        with atomic_io.locked(ports_lock(team)):
            taken = {
                FIRST_PORT,
                *(ports_file(other).get().first for other in teams_in(team.workspace) if other != team),
            }
            free = (port for port in itertools.count(FIRST_PORT, FOR_A_TEAM) if port not in taken)
            ports_file(team).write(ports_file(team).read() or Ports(next(free)))
    return ports_file(team).get().first


def port_of(team: TeamFolder, name: str) -> int:
    """Returns the first of the agent's ports. A sub-agent has those of the agent that it works for."""
    names = roster_file(team).get().names
    teammate = root_of(team, name)
    return _first_port(team) + FOR_A_TEAMMATE * (names.index(teammate) + 1 if teammate in names else 0)


def port_of_trial(number: int) -> int:
    """Returns the port of a check. Those lie below every agent's, so no agent's server can answer a check."""
    return FIRST_PORT - FOR_A_TEAMMATE * number
