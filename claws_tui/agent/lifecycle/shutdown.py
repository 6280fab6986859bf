"""When an agent's process ends: the answer to a shutdown request, and a sub-agent's last step."""

from claws_tui.agent.core import mail_intake
from claws_tui.agent.core.context import AgentContext
from claws_tui.config.names import USER
from claws_tui.state import agents, control_messages, events, subagent_runs
from claws_tui.state.agents import AgentState, Target
from claws_tui.state.control_messages import Kind, TurnEnd
from claws_tui.state.events import EventKind
from claws_tui.state.inbox import Message
from claws_tui.state.roster import agent_names, info_file
from claws_tui.state.subagent_runs import RunOutcome
from claws_tui.team.core import mail
from claws_tui.team.subagents import reports
from claws_tui.team.tasks import claiming
from claws_tui.text import count


def _busy_reason(context: AgentContext) -> str | None:
    """Returns why the agent should not stop now, or None if it may."""
    conversation = context.conversation
    is_at_rest = not conversation.in_turn or context.status.activity.state is AgentState.PAUSED
    if is_at_rest and info_file(context.team).get().paused:
        return None
    task = claiming.held_task(context.team, context.name)
    waking = [each for each in mail_intake.unread(context) if control_messages.wakes_agent(each)]
    reasons = []
    if task and not conversation.halted:
        reasons.append(f"task #{task.id} is in progress")
    if conversation.in_turn:
        reasons.append("a turn is running")
    if waking:
        reasons.append(f"it has {count(len(waking), 'unread message')}")
    return ", and ".join(reasons) or None


def answer_shutdown(context: AgentContext, request: Message) -> bool:
    """Answers a shutdown request. Returns True if the agent has agreed, and must now exit."""
    team, name = context.team, context.name
    reason = _busy_reason(context)
    desired = agents.desired_state_file(team, name)
    if reason:
        desired.update(draining=True)
    else:
        desired.update(wanted=Target.STOPPED, reason=None)
    kind = Kind.SHUTDOWN_REJECTED if reason else Kind.SHUTDOWN_APPROVED
    if request.sender in (*agent_names(team), USER):
        mail.send_control(
            team, name, request.sender, kind, once=f"answer:{request.id}", request_id=request.id, reason=reason
        )
    mail_intake.consume(context, request)
    words = f"declined to shut down: {reason}" if reason else "agreed to shut down"
    context.log.detail(f"{words[0].upper()}{words[1:]}.")
    events.record(team, name, EventKind.AGENT_DECLINED if reason else EventKind.AGENT_STOPPED, words)
    return reason is None


def _has_waking_message(context: AgentContext) -> bool:
    return any(map(control_messages.wakes_agent, mail_intake.unread(context)))


def should_exit(context: AgentContext) -> bool:
    """Returns whether an agent with nothing to do should exit.

    The desired state is read before the inbox, since a sender writes the two in the opposite order.
    """
    wanted = agents.desired_state_file(context.team, context.name).get().wanted
    return wanted is not Target.RUNNING and not (wanted is Target.ASLEEP and _has_waking_message(context))


def finish_run(context: AgentContext) -> bool:
    """Has a sub-agent with nothing to do report, or give up its slot until its own sub-agents have reported.

    Returns True if it must now exit, and False if new work has come.
    """
    team, name = context.team, context.name
    turn = context.conversation.turn
    desired = agents.desired_state_file(team, name)
    with subagent_runs.run_file(team, name).lock():
        if not context.conversation.halted and subagent_runs.live_children(team, name):
            desired.update(wanted=Target.ASLEEP, reason="waiting for its sub-agents")
            if subagent_runs.live_children(team, name) and not _has_waking_message(context):
                return True
            desired.update(wanted=Target.RUNNING, reason=None, launched=True)
        if _has_waking_message(context) or (turn.yielded and not context.conversation.halted):
            return False
        if turn.end is TurnEnd.AVAILABLE:
            reports.finish(team, name, RunOutcome.SUCCESS, turn.last_text or turn.last_result)
        else:
            reports.finish(
                team, name, RunOutcome.ERROR, f"{turn.detail or 'It was interrupted.'} {reports.progress(team, name)}"
            )
        desired.update(wanted=Target.STOPPED, reason=None)
    return True
