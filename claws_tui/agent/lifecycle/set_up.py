"""Keeps a teammate's worktree set up, and tries a detected check in the background."""

import functools
import threading

from claws_tui.agent.core import tool_runner
from claws_tui.agent.core.context import AgentContext
from claws_tui.config.names import Role
from claws_tui.diagnostics import log_failure
from claws_tui.errors import ClawsError, explain, is_bug
from claws_tui.repo import git
from claws_tui.team.checkouts import provision
from claws_tui.team.checks import requirement
from claws_tui.team.execution.commands import Progress


class WorktreeKeeper:
    def __init__(self, context: AgentContext) -> None:
        self._context = context
        # The claim during which the set-up was last looked at. A new task brings other people's code.
        self._claim = context.conversation.claim

    async def set_up(self) -> None:
        """Restores the worktree if it was deleted, and sets it up if that is due. Cancelling it is reported."""
        context = self._context
        if context.role is Role.SUBAGENT or provision.checkout_of(context.team, context.name) is None:
            return
        self._claim = context.conversation.claim
        self._tell(await context.in_thread(self._prepare, self._tell))

    async def before_turn(self) -> None:
        context = self._context
        checkout = provision.checkout_of(context.team, context.name)
        if checkout is None:
            return
        # A goal's worktree lets go of its branch when the goal ends.
        is_detached = git.current_branch(checkout.path) is None if checkout.path.is_dir() else True
        if context.conversation.claim != self._claim or checkout.may_be_stale() or is_detached:
            await self.set_up()

    def _prepare(self, cancel: threading.Event) -> list[str | None]:
        context = self._context
        restored = provision.restore(context.team, context.name)
        context.working("setting up its worktree")
        return [restored, provision.set_up(context.team, context.name, Progress(cancel, context.log.output))]

    def _tell(self, notes: list[str | None]) -> None:
        for note in filter(None, notes):
            self._context.log.problem(note)
            tool_runner.close_open_calls(self._context)
            self._context.tell(note)


async def try_baseline(context: AgentContext) -> None:
    """Tries a detected check on the starting commit, so that the first completion need not wait for that."""
    if context.role is Role.TEAMMATE:
        await context.in_thread(functools.partial(_try_baseline, context))


def _try_baseline(context: AgentContext, cancel: threading.Event) -> None:
    try:
        requirement.try_baseline_early(context.team, context.name, Progress(cancel))
    except Exception as error:
        # The first completion tries it again, and says what is wrong.
        if is_bug(error):
            context.log.problem(explain(error))
        elif not (isinstance(error, ClawsError) and cancel.is_set()):
            log_failure("try the detected check", error)
