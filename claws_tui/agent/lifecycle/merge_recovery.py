"""Goes on with the merge queue's submissions whose process was killed."""

import asyncio
import threading

from claws_tui.agent.core.context import AgentContext
from claws_tui.config.names import Role
from claws_tui.diagnostics import log_and_continue
from claws_tui.errors import ClawsError
from claws_tui.state import submissions
from claws_tui.state.agents import HEARTBEAT_SECONDS
from claws_tui.team.execution.commands import Progress
from claws_tui.team.merge import queue


async def keep_queue_moving(context: AgentContext) -> None:
    """Runs until cancelled. A teammate looks once, as it starts after a crash; the lead keeps looking."""

    def resume(cancel: threading.Event) -> None:
        with log_and_continue("go on with the merge queue", ClawsError, OSError):
            queue.resume_abandoned(context.team, context.name, Progress(cancel))

    while context.role is not Role.SUBAGENT:
        if submissions.abandoned_requests(context.team):
            await context.in_thread(resume)
        if context.role is not Role.LEAD:
            return
        await asyncio.sleep(HEARTBEAT_SECONDS)
