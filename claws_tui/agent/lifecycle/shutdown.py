"""When an agent's process ends: the answer to a shutdown request, and a sub-agent's last step."""

from claws_tui.agent.core import mail_intake
from claws_tui.agent.core.context import Session
from claws_tui.config.names import USER
from claws_tui.state import agents, control_messages, events, subagent_runs
from claws_tui.state.agents import AgentState, Wanted
from claws_tui.state.control_messages import Kind, TurnEnd
from claws_tui.state.events import EventKind
from claws_tui.state.inbox import Message
from claws_tui.state.roster import agent_names, info_file
from claws_tui.state.subagent_runs import Outcome
from claws_tui.team.core import mail
from claws_tui.team.subagents import reports
from claws_tui.team.tasks import claiming
from claws_tui.text import count


def _busy_reason(session: Session) -> str | None:
    """Returns why the agent should not stop now, or None if it may."""
    conversation = session.conversation
    is_at_rest = not conversation.in_turn or session.presence.activity.state is AgentState.PAUSED
    if is_at_rest and info_file(session.team).get().paused:
        return None
    task = claiming.held_task(session.team, session.name)
    waking = [each for each in mail_intake.unread(session) if control_messages.is_news(each)]
    reasons = []
    if task and not conversation.halted:
        reasons.append(f"task #{task.id} is in progress")
    if conversation.in_turn:
        reasons.append("a turn is running")
    if waking:
        reasons.append(f"it has {count(len(waking), 'unread message')}")
    return ", and ".join(reasons) or None


def answer_shutdown(session: Session, request: Message) -> bool:
    """Answers a shutdown request. Returns True if the agent has agreed, and must now exit."""
    team, name = session.team, session.name
    reason = _busy_reason(session)
    wish = agents.wish_file(team, name)
    if reason:
        wish.update(draining=True)
    else:
        wish.update(wanted=Wanted.STOPPED, reason=None)
    kind = Kind.SHUTDOWN_REJECTED if reason else Kind.SHUTDOWN_APPROVED
    if request.sender in (*agent_names(team), USER):
        mail.signal(team, name, request.sender, kind, once=f"answer:{request.id}", request_id=request.id, reason=reason)
    mail_intake.consume(session, request)
    words = f"declined to shut down: {reason}" if reason else "agreed to shut down"
    session.log.detail(f"{words[0].upper()}{words[1:]}.")
    events.record(team, name, EventKind.AGENT_DECLINED if reason else EventKind.AGENT_STOPPED, words)
    return reason is None


def _has_waking_message(session: Session) -> bool:
    return any(map(control_messages.is_news, mail_intake.unread(session)))


def is_dismissed(session: Session) -> bool:
    """Returns whether an agent with nothing to do should exit.

    The desired state is read before the inbox, since a sender writes the two in the opposite order.
    """
    wanted = agents.wish_file(session.team, session.name).get().wanted
    return wanted is not Wanted.RUNNING and not (wanted is Wanted.ASLEEP and _has_waking_message(session))


def wind_up_run(session: Session) -> bool:
    """Has a sub-agent with nothing to do report, or give up its slot until its own sub-agents have reported.

    Returns True if it must now exit, and False if new work has come.
    """
    team, name = session.team, session.name
    turn = session.conversation.turn
    wish = agents.wish_file(team, name)
    with subagent_runs.run_file(team, name).lock():
        if not session.conversation.halted and subagent_runs.live_children(team, name):
            wish.update(wanted=Wanted.ASLEEP, reason="waiting for its sub-agents")
            if subagent_runs.live_children(team, name) and not _has_waking_message(session):
                return True
            wish.update(wanted=Wanted.RUNNING, reason=None, launched=True)
        if _has_waking_message(session) or (turn.yielded and not session.conversation.halted):
            return False
        if turn.end is TurnEnd.AVAILABLE:
            reports.finish(team, name, Outcome.SUCCESS, turn.last_text or turn.last_result)
        else:
            reports.finish(
                team, name, Outcome.ERROR, f"{turn.detail or 'It was interrupted.'} {reports.progress(team, name)}"
            )
        wish.update(wanted=Wanted.STOPPED, reason=None)
    return True
