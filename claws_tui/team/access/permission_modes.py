"""Each agent's permission mode."""

from claws_tui.config.enums import MODES, Mode, choose
from claws_tui.config.names import LEAD, USER, Role, role_of
from claws_tui.errors import ClawsError
from claws_tui.policy import trust
from claws_tui.state import consent, events, subagent_runs
from claws_tui.state.agents import profile_file
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import find_agent
from claws_tui.team.core import supervision
from claws_tui.team.core.settings import accepts_all, settings_for


def mode_of(team: TeamFolder, name: str) -> Mode:
    """Returns the agent's own mode, or else the team's. A sub-agent's is never wider than its parent's is now."""
    own = profile_file(team, name).get().permission_mode
    if role_of(name) is not Role.SUBAGENT:
        return own or settings_for(team).permission_mode
    limit = _parents_mode(team, name)
    return own if own and trust.is_wider(limit, own) else limit


def _parents_mode(team: TeamFolder, name: str) -> Mode:
    parent = subagent_runs.run_file(team, name).get().parent
    return mode_of(team, LEAD if parent == USER else parent)


def _defined_mode(team: TeamFolder, name: str) -> Mode | None:
    """Returns the mode that the agent's definition asks for, if the agent may have it."""
    # Imported here to keep it out of `claws status`.
    from claws_tui.config.definitions import find_definition

    definition = find_definition(team.workspace, name)
    if (mode := definition.permission_mode) is None:
        return None
    if accepts_all(team):
        # Nothing may ask, but an agent that is meant only to read stays so.
        return mode if mode is Mode.PLAN else None
    waiting = consent.untrusted(team.workspace, trust.in_definition(team.workspace, definition, mode_of(team, LEAD)))
    return None if waiting else mode


def inherit_mode(team: TeamFolder, name: str) -> None:
    """Gives a new teammate its definition's mode, or the lead's. One that ran before keeps the mode that it had."""
    if profile_file(team, name).get().permission_mode is None:
        defined = _defined_mode(team, name)
        profile_file(team, name).update(permission_mode=defined or profile_file(team, LEAD).get().permission_mode)


def set_mode(team: TeamFolder, actor: str, name: str, mode: Mode | str) -> str:
    """Changes an agent's mode from its next call. The new mode also decides an approval that it is waiting on."""
    if actor != USER:
        raise ClawsError("Only the user may change a permission mode. Ask them with SendMessage.")
    chosen = choose("permission mode", mode, MODES)
    name = name if name in supervision.all_agent_names(team) else find_agent(team, name)
    if role_of(name) is Role.SUBAGENT:
        limit = _parents_mode(team, name)
        if trust.is_wider(chosen, limit):
            raise ClawsError(f"A sub-agent cannot have more rights than its parent, which is in {limit} mode.")
    team.prepare()
    profile_file(team, name).update(permission_mode=chosen)
    events.record(team, actor, EventKind.AGENT_MODE, f"put {name} in {chosen} mode", agent=name, mode=chosen)
    supervision.ring_everyone(team)
    return f"{name} is in {chosen} mode."
