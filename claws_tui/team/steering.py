"""What the user can do to one agent's conversation."""

from claws_tui.config.names import USER
from claws_tui.state import agents, events
from claws_tui.state.events import EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.protocol import Kind
from claws_tui.state.roster import find_agent
from claws_tui.team import launching, mail
from claws_tui.team.settings import settings_for, usable_model


def _find(team: TeamFolder, name: str) -> str:
    name = name if name in launching.everyone(team) else find_agent(team, name)
    team.prepare()
    return name


def _when(team: TeamFolder, name: str) -> str:
    return "before its next request" if agents.is_alive(team, name) else "when it next starts"


def steer(team: TeamFolder, name: str, text: str) -> str:
    """Cut the request or command that it is in short, and give it `text` at once."""
    mail.signal(team, USER, name := _find(team, name), Kind.STEER, text=mail.check_text(text))
    return f"Steered {name}."


def compact(team: TeamFolder, name: str) -> str:
    mail.signal(team, USER, name := _find(team, name), Kind.COMPACT)
    return f"{name} compacts its conversation {_when(team, name)}."


def clear(team: TeamFolder, name: str) -> str:
    """The transcript stays on disk."""
    mail.signal(team, USER, name := _find(team, name), Kind.CLEAR)
    return f"{name} starts a new conversation {_when(team, name)}."


def set_model(team: TeamFolder, name: str, model: str) -> str:
    model = usable_model(settings_for(team), model)
    agents.profile_file(team, name := _find(team, name)).update(model=model)
    events.record(team, USER, EventKind.AGENT_MODEL, f"switched {name} to {model}", agent=name, model=model)
    return f"{name} uses {model} from its next request."
