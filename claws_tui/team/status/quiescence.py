"""Finds out whether any agent has anything left to do."""

from claws_tui.config.names import LEAD
from claws_tui.state import agents, control_messages, inbox, submissions, task_index
from claws_tui.state.agents import Activity, AgentState, Target
from claws_tui.state.control_messages import Kind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import agent_names
from claws_tui.state.subagent_runs import listed_runs
from claws_tui.team.tasks import claiming


def _at_rest(team: TeamFolder) -> dict[str, Activity | None] | None:
    """Returns the activity of each running agent, and None for each sleeping one. Returns None if any is busy."""
    seen: dict[str, Activity | None] = {}
    for name in agent_names(team):
        wanted = agents.desired_state_file(team, name).get().wanted
        if wanted is Target.RUNNING:
            activity = agents.activity_file(team, name).get()
            seen[name] = activity
            if activity.state not in (AgentState.IDLE, AgentState.FAILED) or not agents.is_alive(team, name):
                return None
        elif wanted is Target.ASLEEP:
            seen[name] = None
    return seen


def is_settled(team: TeamFolder) -> bool:
    """Returns whether there is no running turn, waking message, live sub-agent or claimable task. Sends nothing.

    An agent shows as working before it takes a message or a task, and as idle only after it has sent its own
    messages. So if everyone was at rest before and after a look at the inboxes and the queue, that look
    missed nothing.
    """
    if (before := _at_rest(team)) is None:
        return False
    if any(run.live or run.reported < run.endings for run in listed_runs(team)):
        return False
    if agents.is_alive(team, LEAD) and any(each.is_active for each in submissions.queued(team)):
        return False
    board = task_index.read(team)
    for name, activity in before.items():
        if any(
            control_messages.wakes_agent(each) or control_messages.kind_of(each) is Kind.RESUME
            for each in inbox.unread(team, name)
        ):
            return False
        if _claims_tasks(name, activity) and claiming.next_task(board, name):
            return False
    return _at_rest(team) == before


def report_waiting_tasks(team: TeamFolder) -> None:
    """Tells the lead of the tasks that idle teammates cannot start before a merge. Call it on a settled team."""
    board = task_index.read(team)
    for name, activity in (_at_rest(team) or {}).items():
        if _claims_tasks(name, activity):
            claiming.look_for_task(board, name)


def _claims_tasks(name: str, activity: Activity | None) -> bool:
    return name != LEAD and activity is not None and not activity.halted
