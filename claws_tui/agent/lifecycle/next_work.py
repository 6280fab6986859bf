"""Finding an idle agent something to do: mail, then a task. None of it calls a model."""

import functools
import threading

from claws_tui.agent.core import mail_intake, recap
from claws_tui.agent.core.context import AgentContext
from claws_tui.config.names import Role
from claws_tui.state import control_messages, subagent_runs, task_index
from claws_tui.state.control_messages import Kind
from claws_tui.state.tasks import Task
from claws_tui.state.transcript_entries import (
    ResetEntry,
)
from claws_tui.team.checkouts import unmerged
from claws_tui.team.tasks import claiming, dependencies
from claws_tui.tools import message_format


async def find_work(context: AgentContext) -> bool:
    """True once a turn is under way."""
    conversation = context.conversation
    if conversation.in_turn:
        return True
    assigned = _apply_control_messages(context)
    mail_intake.take_mail(context)
    if context.role is not Role.SUBAGENT:
        await _take_task(context, assigned)
    yielded = conversation.turn.yielded and not conversation.halted
    # The mail is looked at again, since the last child's report is sent just before it stops counting as live.
    if yielded and not subagent_runs.live_children(context.team, context.name) and not mail_intake.take_mail(context):
        context.working()
        context.tell("Your sub-agents have ended, and have nothing more to report.", wakes=True)
    return conversation.in_turn


def _apply_control_messages(context: AgentContext) -> bool:
    """Act on a resume or a /clear. True if a task has been newly reserved for this agent."""
    conversation, assigned = context.conversation, False
    for message in mail_intake.unread(context):
        kind = control_messages.kind_of(message)
        assigned |= kind is Kind.TASK_ASSIGNMENT
        if kind is Kind.RESUME and conversation.halted:
            context.working()
            context.log.prompt("Resumed.")
            context.tell("The user has resumed you. Go on from where you stopped.", wakes=True)
        elif kind is Kind.CLEAR:
            standing = recap.role_summary(context)
            content = [{"type": "text", "text": message_format.notice(standing)}] if standing else []
            conversation.record(ResetEntry(content=content, cleared=True, opens_with_recap=bool(standing)))
            context.log.problem("Started a new conversation.")
        if kind in (Kind.RESUME, Kind.CLEAR):
            mail_intake.consume(context, message)
    return assigned


async def _take_task(context: AgentContext, assigned: bool) -> None:
    team, name, conversation = context.team, context.name, context.conversation
    if unmerged.head_moved(team):
        await context.in_thread(lambda _: unmerged.notice_merges(team))
    task = claiming.held_task(team, name)
    if task is None and context.role is Role.TEAMMATE:
        # Mail comes before the open queue, but a task that is reserved for it is what the mail is likely about.
        upcoming = (
            claiming.look_for_task(task_index.read(team), name) if conversation.in_turn or conversation.halted else None
        )
        reserved = upcoming is not None and upcoming.owner == name
        if (reserved and (assigned or conversation.in_turn)) or not (conversation.in_turn or conversation.halted):
            task = claiming.claim_next(team, name, context.working)
    if task and (key := claiming.claim_key(team, task)) != conversation.claim:
        context.working(f"starting task #{task.id}")
        note = await context.in_thread(functools.partial(_prepare, context, task))
        briefing = claiming.briefing(team, task)
        context.log.prompt("\n".join(filter(None, [briefing, note])))
        ask = "This task is claimed for you. When it is done and you have checked it, call TeamTaskComplete."
        context.tell("\n\n".join(filter(None, [ask, note, briefing])), wakes=True, claim=key)


def _prepare(context: AgentContext, task: Task, cancel: threading.Event) -> str | None:
    return dependencies.prepare(context.team, context.name, task)
