"""Wakes the teammates that could claim a task which has become ready."""

from collections.abc import Sequence

from claws_tui.config.names import LEAD, USER
from claws_tui.state import agents, doorbell
from claws_tui.state.agents import Target
from claws_tui.state.folder import TeamFolder
from claws_tui.state.inbox import NoticeKind
from claws_tui.state.roster import roster_file
from claws_tui.state.task_index import Queue
from claws_tui.team.core import mail, supervision
from claws_tui.text import format_task_ids, listing


def announce(team: TeamFolder, board: Queue, task_ids: Sequence[str]) -> None:
    """Wakes whoever could claim those of these tasks that are ready."""
    ready = [task_id for task_id in task_ids if task_id in board.ready]
    for owner in filter(None, {board.ready[task_id] for task_id in ready}):
        supervision.wake_or_start(team, owner)
    if unreserved := [task_id for task_id in ready if board.ready[task_id] is None]:
        for name in set(roster_file(team).get().names) - set(board.claimed.values()):
            doorbell.ring(doorbell.agent_bell(team, name))
        _tell_lead_if_all_asleep(team, unreserved)


def _tell_lead_if_all_asleep(team: TeamFolder, task_ids: list[str]) -> None:
    """Sends a notice if no teammate is running. One that was stopped for idling wakes only for a reserved task."""
    asleep = []
    for name in roster_file(team).get().names:
        wanted = agents.desired_state_file(team, name).get().wanted
        if wanted is Target.RUNNING:
            return
        if wanted is Target.ASLEEP:
            asleep.append(name)
    if not asleep:
        return
    text = (
        f"Nobody is awake to claim {format_task_ids(task_ids)}. "
        f"Making one of these its owner wakes it: {listing(asleep)}."
    )
    to = LEAD if supervision.is_wanted(team, LEAD) else USER
    mail.notify(team, to, text, once=NoticeKind.ALL_ASLEEP.key(task_ids))
