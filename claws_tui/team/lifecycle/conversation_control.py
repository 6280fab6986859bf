"""What the user can do to one agent's conversation."""

from claws_tui.config.names import USER
from claws_tui.state import agents, events
from claws_tui.state.control_messages import Kind
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import find_agent
from claws_tui.team.core import mail, supervision
from claws_tui.team.core.settings import settings_for, usable_model


def _find(team: TeamFolder, name: str) -> str:
    name = name if name in supervision.all_agent_names(team) else find_agent(team, name)
    team.prepare()
    return name


def _when(team: TeamFolder, name: str) -> str:
    return "before its next request" if agents.is_alive(team, name) else "when it next starts"


def steer(team: TeamFolder, name: str, text: str) -> str:
    """Cuts short the request or command that the agent is in, and gives it `text` at once."""
    name = _find(team, name)
    mail.send_control(team, USER, name, Kind.STEER, text=mail.check_text(text))
    return f"Steered {name}."


def compact(team: TeamFolder, name: str) -> str:
    name = _find(team, name)
    mail.send_control(team, USER, name, Kind.COMPACT)
    return f"{name} compacts its conversation {_when(team, name)}."


def clear(team: TeamFolder, name: str) -> str:
    """Has the agent start a new conversation. The transcript stays on disk."""
    name = _find(team, name)
    mail.send_control(team, USER, name, Kind.CLEAR)
    return f"{name} starts a new conversation {_when(team, name)}."


def set_model(team: TeamFolder, name: str, model: str) -> str:
    model = usable_model(settings_for(team), model)
    name = _find(team, name)
    agents.profile_file(team, name).update(model=model)
    events.record(team, USER, EventKind.AGENT_MODEL, f"switched {name} to {model}", agent=name, model=model)
    return f"{name} uses {model} from its next request."
