"""What ending the current goal would cut short."""

from claws_tui.state.agents import AgentState
from claws_tui.state.folder import TeamFolder
from claws_tui.team.checkouts import branches, leftovers
from claws_tui.team.status.overview import overview
from claws_tui.text import count, listing

_AT_REST = (AgentState.IDLE, AgentState.STOPPED, AgentState.FAILED)


def unfinished_work(team: TeamFolder) -> list[str]:
    """Returns a sentence for each kind of work that is running or unmerged, with what a new goal does to it."""
    now = overview(team)
    found = []
    busy = [each for each in (*now.agents, *now.subagents) if each.state not in _AT_REST]
    if busy:
        names = (each.run.title if each.run else each.name for each in busy)
        found.append(f"At work, and will be stopped: {listing(names)}.")
    if open_tasks := now.pending + now.in_progress:
        found.append(f"Not done, and will be closed with the goal: {count(open_tasks, 'task')}.")
    if unmerged := leftovers.unmerged_work(team, branches.made_here(team)):
        found.append(f"Not merged, and will be kept on branches under saved/: {listing(unmerged)}.")
    return found
