"""Getting one reply from the model: showing it as it streams, paying for it, and waiting out the provider's faults."""

import contextlib
import os
import random
import time
from collections.abc import Callable

from claws_tui.agent.conversation import CHARACTERS_A_TOKEN, estimate_tokens
from claws_tui.agent.session import Session
from claws_tui.models.client import ModelClient, Request
from claws_tui.models.faults import Fault, Remedy
from claws_tui.models.reply import Reply
from claws_tui.state import events
from claws_tui.state.agents import AgentState
from claws_tui.state.events import EventKind
from claws_tui.state.files import Json
from claws_tui.state.models import Backoff, backoff_file
from claws_tui.state.usage import Usage
from claws_tui.team import budget
from claws_tui.team.settings import settings_for
from claws_tui.team.subagents.reports import SILENT_REPLIES
from claws_tui.text import duration, money, tokens

PATIENCE_SECONDS = 30 * 60
LONGEST_BACKOFF_SECONDS = 60


def backoff_seconds(attempt: int, retry_after: float | None) -> float:
    """Jitter only ever lengthens a wait that the server asked for."""
    first = float(os.environ.get("CLAWS_RETRY_SECONDS", "1"))
    own = min(first * 2 ** min(attempt, 20), LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)
    return max(own, retry_after + random.uniform(0, first / 4)) if retry_after is not None else own


class _Screen:
    """Shows a reply as it streams, holding back what may yet turn out to be a bare NO_REPLY."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._held: str | None = ""

    def on_event(self, event: Json) -> None:
        block, delta = event.get("content_block") or {}, event.get("delta") or {}
        if block.get("type") in ("text", "tool_use"):
            self._session.working(f"preparing {block['name']}" if "name" in block else "writing")
        if delta.get("thinking"):
            self._session.log.thinking(delta["thinking"])
        if text := delta.get("text") or block.get("text"):
            if self._held is not None:
                text = self._held = self._held + text
                if any(reply.startswith(text.strip()) for reply in SILENT_REPLIES):
                    return
            self._held = None
            self._session.log.words(text)

    @property
    def is_silent(self) -> bool:
        return (self._held or "").strip() in SILENT_REPLIES

    def close(self) -> None:
        if self._held and not self.is_silent:
            self._session.log.words(self._held)
        self._session.log.end_line()


class Asker:
    def __init__(self, session: Session, client: ModelClient, clock: Callable[[], float] = time.time) -> None:
        self._session, self._client, self._clock = session, client, clock
        self._backoff = backoff_file(session.team)

    async def ask(
        self, prepare: Callable[[], Request], action: str = "thinking", show: bool = True
    ) -> tuple[Reply, Usage]:
        """`prepare` runs again before each try, so a retry carries the mail that came during the wait."""
        session, attempt, first_fault = self._session, 0, None
        while True:
            await self._keep_team_backoff()
            await session.hold_while_paused()
            try:
                return await self._try(prepare(), action, show)
            except Fault as fault:
                if fault.remedy is not Remedy.WAIT:
                    raise
                first_fault = first_fault or self._clock()
                if (waited := self._clock() - first_fault) > PATIENCE_SECONDS:
                    raise Fault(Remedy.NONE, f"Gave up after {duration(waited)} of retries: {fault}.") from fault
                wait = Backoff(self._clock() + (seconds := backoff_seconds(attempt, fault.retry_after)), str(fault))
                # The timeline is all that `claws run` shows. It gets the 1st, 2nd, 4th, 8th... fault.
                if (attempt := attempt + 1).bit_count() == 1:
                    text = f"is waiting: {fault}; trying again in {duration(seconds + 0.5)}"
                    events.record(session.team, session.name, EventKind.AGENT_WAITING, text)
                session.log.problem(
                    f"{str(fault)[0].upper()}{str(fault)[1:]}; trying again in {duration(seconds + 0.5)}."
                )
                if fault.shared:
                    with contextlib.suppress(OSError), self._backoff.lock():
                        self._backoff.write(max(wait, self._backoff.get(), key=lambda each: each.until))
            await self._wait(wait)

    async def _keep_team_backoff(self) -> None:
        while (wait := self._backoff.get()).until > self._clock():
            await self._wait(Backoff(wait.until + backoff_seconds(0, None) / 2, wait.reason))

    async def _wait(self, wait: Backoff) -> None:
        while (left := wait.until - self._clock()) > 0:
            self._session.presence.show(AgentState.WAITING, wait.reason, until=wait.until)
            await self._session.wait_for_ring(left)
            await self._session.hold_while_paused()

    async def _try(self, request: Request, action: str, show: bool) -> tuple[Reply, Usage]:
        session, reply, screen = self._session, Reply(), _Screen(self._session)
        session.working(action, model=request.model, context_tokens=session.conversation.context_tokens)
        try:
            await self._client.stream(request, reply, screen.on_event if show else lambda event: None)
        finally:
            screen.close()
            if reply.stop_reason and not reply.usage:
                # A server that reports no usage must not pass for free, which would defeat a budget.
                sizes = [request.system, [*request.tools], [*request.messages]]
                reply.usage = {
                    "input_tokens": estimate_tokens(sizes),
                    "output_tokens": estimate_tokens(reply.content()),
                }
            # A stream that broke or was interrupted is billed as far as it got.
            streamed = reply.characters // CHARACTERS_A_TOKEN if reply.stop_reason is None else 0
            usage = reply.priced(request.model, settings_for(session.team).prices, streamed)
            if usage.total_tokens:
                with contextlib.suppress(OSError):
                    budget.charge(session.team, session.name, usage)
        if show and reply.stop_reason != "tool_use" and not screen.is_silent:
            cached = f" ({tokens(usage.cache_read_tokens)} cached)" if usage.cache_read_tokens else ""
            sent = tokens(usage.total_tokens - usage.output_tokens)
            price = "" if usage.cost_usd is None else f" · {money(usage.cost_usd)}"
            session.log.detail(f"  {sent} in{cached} · {tokens(usage.output_tokens)} out{price}")
        return reply, usage
