"""Moving mail from an agent's inbox into its conversation, with whatever else has changed since it was last told."""

import json

from claws_tui.agent.session import Session
from claws_tui.config.names import LEAD, Role
from claws_tui.state import inbox, protocol, runs
from claws_tui.state.files import Json
from claws_tui.state.inbox import Message
from claws_tui.state.protocol import Kind
from claws_tui.state.roster import Member, roster_file
from claws_tui.team import classification
from claws_tui.text import one_line
from claws_tui.tools import envelope


def unread(session: Session) -> list[Message]:
    """Mail that is in the transcript is read, even if a crash kept the inbox from saying so."""
    waiting, known = inbox.unread(session.team, session.name), session.conversation.mail_ids
    inbox.mark_read(session.team, session.name, [each.id for each in waiting if each.id in known])
    return [each for each in waiting if each.id not in known]


def consume(session: Session, message: Message) -> None:
    """For a protocol message that the runtime has acted on."""
    session.conversation.record("control", mail=[message.id], sender=message.sender, text=message.text)
    inbox.mark_read(session.team, session.name, [message.id])


def take_mail(session: Session) -> bool:
    """Call only between tool rounds. True if there was news, which starts a turn or joins the one under way."""
    conversation, letters = session.conversation, []
    for message in unread(session):
        kind = protocol.kind_of(message)
        if kind is Kind.RESUME and conversation.in_turn:
            consume(session, message)
        elif kind not in protocol.CONTROL and not (kind is Kind.FOLLOW_UP and conversation.in_turn):
            letters.append(message)
    if not letters:
        return False
    news = [each for each in letters if protocol.is_news(each)]
    if news and not conversation.in_turn:
        session.working()
    conversation.record(
        "user",
        content=[{"type": "text", "text": envelope.wrap(each)} for each in letters],
        mail=[each.id for each in letters],
        wakes=bool(news),
        senders=[each.sender for each in news],
        nudge=all(protocol.kind_of(each) is Kind.NUDGE for each in news) and bool(news),
    )
    for message in letters:
        session.log.mail(message)
    inbox.mark_read(session.team, session.name, [each.id for each in letters])
    return bool(news)


def tell_of_changes(session: Session) -> None:
    """The roster and the live sub-agents come as messages, since editing the system prompt would cost the cache."""
    shown, notes = session.conversation.shown, []
    facts: Json = {}
    roster = roster_file(session.team).get()
    if session.role is not Role.SUBAGENT and (
        new := [m for m in roster.members if m.name not in shown.get("roster", ())]
    ):
        head = "New on the team:" if shown.get("roster") else f"The team {roster.name} is led by {LEAD}. Its teammates:"
        notes.append("\n".join([head, *(_introduce(session, member) for member in new)]))
        facts["roster"] = roster.names
    children = [run for run in runs.children_of(session.team, session.name) if run.live]
    if [run.id for run in children] != shown.get("children", []):
        facts["children"] = [run.id for run in children]
        quoted = [{"run_id": run.id, "name": run.title, "task": one_line(run.task, 80)} for run in children]
        if quoted:
            notes.append(
                f"Your live sub-agents, as data. Each reports by itself, so do not poll:\n{json.dumps(quoted)}"
            )
    if notes:
        session.tell("\n\n".join(notes), shown=facts)


def _introduce(session: Session, member: Member) -> str:
    place = f"branch {session.team.branch(member.name)}" if member.isolation else "shared tree"
    you = "you; " if member.name == session.name else ""
    role = classification.said_by(session.team, member.name, session.name, one_line(member.role, 160))
    return f"- {member.name} ({you}{place})" + (f": {role}" if role else "")
