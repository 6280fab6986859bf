"""Finding an idle agent something to do: mail, then a task. None of it calls a model."""

import functools
import threading

from claws_tui.agent.core import mail_intake, recap
from claws_tui.agent.core.context import Session
from claws_tui.config.names import Role
from claws_tui.state import control_messages, subagent_runs, task_index
from claws_tui.state.control_messages import Kind
from claws_tui.state.tasks import Task
from claws_tui.state.transcript_entries import (
    ResetEntry,
)
from claws_tui.team.tasks import claiming, dependencies
from claws_tui.tools import message_format


async def find_work(session: Session) -> bool:
    """True once a turn is under way."""
    conversation = session.conversation
    if conversation.in_turn:
        return True
    assigned = _obey_the_user(session)
    mail_intake.take_mail(session)
    if session.role is not Role.SUBAGENT:
        await _take_task(session, assigned)
    yielded = conversation.turn.yielded and not conversation.halted
    # The mail is looked at again, since the last child's report is sent just before it stops counting as live.
    if yielded and not subagent_runs.live_children(session.team, session.name) and not mail_intake.take_mail(session):
        session.working()
        session.tell("Your sub-agents have ended, and have nothing more to report.", wakes=True)
    return conversation.in_turn


def _obey_the_user(session: Session) -> bool:
    """Act on a resume or a /clear. True if a task has been newly reserved for this agent."""
    conversation, assigned = session.conversation, False
    for message in mail_intake.unread(session):
        kind = control_messages.kind_of(message)
        assigned |= kind is Kind.TASK_ASSIGNMENT
        if kind is Kind.RESUME and conversation.halted:
            session.working()
            session.log.prompt("Resumed.")
            session.tell("The user has resumed you. Go on from where you stopped.", wakes=True)
        elif kind is Kind.CLEAR:
            standing = recap.standing(session)
            content = [{"type": "text", "text": message_format.notice(standing)}] if standing else []
            conversation.record(ResetEntry(content=content, cleared=True, opens_with_recap=bool(standing)))
            session.log.problem("Started a new conversation.")
        if kind in (Kind.RESUME, Kind.CLEAR):
            mail_intake.consume(session, message)
    return assigned


async def _take_task(session: Session, assigned: bool) -> None:
    team, name, conversation = session.team, session.name, session.conversation
    if dependencies.head_moved(team):
        await session.in_thread(lambda _: dependencies.notice_merges(team))
    task = claiming.held_task(team, name)
    if task is None and session.role is Role.TEAMMATE:
        # Mail comes before the open queue, but a task that is reserved for it is what the mail is likely about.
        upcoming = (
            claiming.look_for_task(task_index.read(team), name) if conversation.in_turn or conversation.halted else None
        )
        reserved = upcoming is not None and upcoming.owner == name
        if (reserved and (assigned or conversation.in_turn)) or not (conversation.in_turn or conversation.halted):
            task = claiming.claim_next(team, name, session.working)
    if task and (key := claiming.claim_key(team, task)) != conversation.claim:
        session.working(f"starting task #{task.id}")
        note = await session.in_thread(functools.partial(_prepare, session, task))
        briefing = claiming.briefing(team, task)
        session.log.prompt("\n".join(filter(None, [briefing, note])))
        ask = "This task is claimed for you. When it is done and you have checked it, call TeamTaskComplete."
        session.tell("\n\n".join(filter(None, [ask, note, briefing])), wakes=True, claim=key)


def _prepare(session: Session, task: Task, cancel: threading.Event) -> str | None:
    return dependencies.prepare(session.team, session.name, task)
