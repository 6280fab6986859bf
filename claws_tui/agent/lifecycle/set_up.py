"""Keeps a teammate's worktree set up, and tries a detected check in the background."""

import functools
import threading

from claws_tui.agent.core import tool_runner
from claws_tui.agent.core.context import Session
from claws_tui.config.names import Role
from claws_tui.diagnostics import log_failure
from claws_tui.errors import ClawsError, explain, is_bug
from claws_tui.team.checkouts import provision
from claws_tui.team.checks import requirement
from claws_tui.team.execution.commands import Watch


class WorktreeKeeper:
    def __init__(self, session: Session) -> None:
        self._session = session
        # The claim during which the set-up was last looked at. A new task brings other people's code.
        self._claim = session.conversation.claim

    async def set_up(self) -> None:
        """Restores the worktree if it was deleted, and sets it up if that is due. Cancelling it is reported."""
        session = self._session
        if session.role is not Role.TEAMMATE or provision.checkout_of(session.team, session.name) is None:
            return
        self._claim = session.conversation.claim
        self._tell(await session.in_thread(self._prepare, self._tell))

    async def before_turn(self) -> None:
        session = self._session
        checkout = provision.checkout_of(session.team, session.name)
        if checkout and (session.conversation.claim != self._claim or checkout.may_be_stale()):
            await self.set_up()

    def _prepare(self, cancel: threading.Event) -> list[str | None]:
        session = self._session
        restored = provision.restore(session.team, session.name)
        session.working("setting up its worktree")
        return [restored, provision.set_up(session.team, session.name, Watch(cancel, session.log.output))]

    def _tell(self, notes: list[str | None]) -> None:
        for note in filter(None, notes):
            self._session.log.problem(note)
            tool_runner.close_open_calls(self._session)
            self._session.tell(note)


async def try_baseline(session: Session) -> None:
    """Tries a detected check on the starting commit, so that the first completion need not wait for that."""
    if session.role is Role.TEAMMATE:
        await session.in_thread(functools.partial(_try_baseline, session))


def _try_baseline(session: Session, cancel: threading.Event) -> None:
    try:
        requirement.try_baseline_early(session.team, session.name, Watch(cancel))
    except Exception as error:
        # The first completion tries it again, and says what is wrong.
        if is_bug(error):
            session.log.problem(explain(error))
        elif not (isinstance(error, ClawsError) and cancel.is_set()):
            log_failure("try the detected check", error)
