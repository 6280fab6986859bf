"""Sends messages, control messages and notices."""

from dataclasses import dataclass
from typing import Any

from claws_tui.config.enums import Level
from claws_tui.config.names import LEAD, RUNTIME, USER
from claws_tui.config.parsers import MAX_BYTES
from claws_tui.errors import ClawsError
from claws_tui.state import agents, control_messages, doorbell, inbox
from claws_tui.state.agents import Target
from claws_tui.state.control_messages import Kind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.inbox import Message, NoticeKind
from claws_tui.state.levels import level_of_agent
from claws_tui.state.roster import agent_names, find_agent, info_file
from claws_tui.team.core import classification, supervision
from claws_tui.team.core.settings import is_unattended
from claws_tui.text import listing, one_line

EVERYONE = "*"


@dataclass(frozen=True)
class Delivery:
    messages: tuple[Message, ...]
    # What the sender should know, such as that a recipient is not running.
    notes: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([f"Sent to {listing(message.to for message in self.messages)}.", *self.notes])


def check_text(text: str, what: str = "message") -> str:
    """Returns `text`, or refuses it if it is empty or too large. `what` names it in the error."""
    if not text.strip():
        raise ClawsError(f"The {what} is empty.")
    if len(text) > MAX_BYTES or len(text.encode("utf-8", "replace")) > MAX_BYTES:
        raise ClawsError(f"The {what} is larger than the limit of 1 MB. Put it in a file and send the path.")
    return text


def send(team: TeamFolder, actor: str, to: str, text: str, summary: str | None = None) -> Delivery:
    check_text(text)
    if to == EVERYONE:
        recipients = [name for name in agent_names(team) if name != actor]
        if not recipients:
            raise ClawsError("There is nobody else on the team.")
    else:
        recipients = [find_agent(team, to, USER)]
        if recipients == [actor]:
            raise ClawsError(f"You are {actor}. Address the message to someone else.")
    team.prepare()
    short = one_line(summary, 200) if summary else None
    level = level_of_agent(team, actor)
    below = [name for name in recipients if not classification.may_see(team, name, level)]
    refusals = [_refuse(team, actor, name, level) for name in below]
    if below == recipients:
        raise ClawsError(" ".join(refusals))
    recipients = [name for name in recipients if name not in below]
    if actor == USER and recipients == [LEAD]:
        # Imported here to keep git and the ecosystems out of the workstation's first frame.
        from claws_tui.team.core import goals

        goals.note_request(team, text)
    messages = tuple(post(team, inbox.new_message(actor, name, text, short)) for name in recipients)
    return Delivery(messages, (*refusals, *filter(None, (_delivery_warning(team, name) for name in recipients))))


def _refuse(team: TeamFolder, actor: str, name: str, level: Level) -> str:
    """Tells `name`, once, that a message above its level was not delivered. Returns what the sender is told."""
    can_rise = level.rank <= classification.ceiling_of(team, name).rank
    advice = f"If you need it, call Escalate with {level}, then ask {actor} to send it again."
    notice = f"{actor} tried to send you a {level} message, which is above your level and was not delivered."
    once = NoticeKind.ABOVE_LEVEL.key(actor, level, agents.desired_state_file(team, actor).get().asked_at)
    notify(team, name, f"{notice} {advice if can_rise else 'It is above your ceiling too.'}", once)
    way = "may escalate and ask you for it" if can_rise else "cannot rise that far"
    return f"Not sent to {name}: you are {level}, and it is below that. It has been told so, and {way}."


def _delivery_warning(team: TeamFolder, name: str) -> str | None:
    """Returns what a sender should know about when `name` will read the message."""
    if name == USER:
        return "Nobody is there to answer: decide for yourself and go on." if is_unattended(team) else None
    if agents.is_running(team, name):
        return f"The team is paused; {name} reads it after a resume." if info_file(team).get().paused else None
    if agents.desired_state_file(team, name).get().wanted is Target.RUNNING and supervision.is_supervised(team):
        return None
    return f"{name} is not running; the message is kept until it starts."


def post(team: TeamFolder, message: Message) -> Message:
    """Delivers a message as its recipient, who must exist, may see it, and wakes the recipient."""
    message = classification.redact_message(team, message)
    inbox.deliver(team, message)
    if message.to != USER and control_messages.wakes_agent(message):
        supervision.wake_or_start(team, message.to, message.sender)
    elif message.to != USER:
        doorbell.ring(doorbell.agent_bell(team, message.to))
    return message


def send_control(
    team: TeamFolder, actor: str, to: str, kind: Kind, *, once: str | None = None, **fields: Any
) -> Message:
    """Sends a control message. With `once`, a second one under that key is dropped."""
    return post(team, inbox.new_message(actor, to, control_messages.encode(kind, actor, **fields), once=once))


def notify(team: TeamFolder, to: str, text: str, once: str | None = None) -> Message:
    """Sends a notice from the runtime. It wakes an agent."""
    return post(team, inbox.new_message(RUNTIME, to, text, once=once))
