"""How long an agent goes on through a provider's outage, on a clock that the test moves."""

import asyncio
import itertools

import pytest

from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.output_log import OutputLog
from claws_tui.agent.drivers.native.retry import LONGEST_BACKOFF_SECONDS, RetryingClient
from claws_tui.models.adapter import ModelRequest
from claws_tui.models.client import ModelClient
from claws_tui.models.errors import ModelError
from claws_tui.state import events
from claws_tui.team.lifecycle import pausing
from tests.harness import ApiError


def ask_through_an_outage(team, model, monkeypatch, seconds):
    monkeypatch.delenv("CLAWS_RETRY_SECONDS")
    now, tries = [1000.0], []

    def answer(request):
        tries.append(now[0])
        return ApiError(529, "overloaded_error") if now[0] - 1000 < seconds else "Back."

    async def pass_time(left):
        now[0] += left + 0.001

    async def ask():
        session = AgentContext(team, "alice", OutputLog(team.log("alice")))
        session.wait_for_ring = pass_time
        client = ModelClient(team, "alice")
        request = ModelRequest("claude-sonnet-5-5", "Be brief.", (), [{"role": "user", "content": "hi"}], 100)
        try:
            _, reply, _ = await RetryingClient(session, client, lambda: now[0]).ask(lambda: request)
        finally:
            await client.close()
        return reply.content()[-1]["text"], tries

    model.always("alice", answer)
    return asyncio.run(ask())


def test_it_goes_on_unaided_through_twenty_minutes_backing_off_with_jitter(team, model, monkeypatch):
    text, tries = ask_through_an_outage(team, model, monkeypatch, 20 * 60)
    waits = [after - before for before, after in itertools.pairwise(tries)]
    assert text == "Back."
    assert waits[0] < 2 and all(LONGEST_BACKOFF_SECONDS / 2 <= wait < LONGEST_BACKOFF_SECONDS + 1 for wait in waits[6:])
    told = [event.text for event in events.recent(team) if event.kind == "agent.waiting"]
    assert 4 <= len(told) <= 6 and told[0].startswith("is waiting: the API is overloaded; trying again in ")
    assert len({round(wait) for wait in waits[6:]}) > 3


def test_it_gives_up_in_the_end_and_says_why(team, model, monkeypatch):
    with pytest.raises(ModelError, match=r"Gave up after 3\dm\d\ds of retries: .*overloaded"):
        ask_through_an_outage(team, model, monkeypatch, float("inf"))


def test_a_pause_shows_as_one_during_a_long_wait(team, model):
    model.always("alice", ApiError(429, "rate_limit_error", headers={"retry-after": "600"}))
    shown = []

    async def ask():
        session = AgentContext(team, "alice", OutputLog(team.log("alice")))

        async def ring(left=None):
            shown.append(session.status.activity.state)
            if len(shown) == 2:
                raise asyncio.CancelledError
            pausing.pause(team, "user")

        session.wait_for_ring = ring
        client = ModelClient(team, "alice")
        request = ModelRequest("claude-sonnet-5-5", "Be brief.", (), [{"role": "user", "content": "hi"}], 100)
        try:
            await RetryingClient(session, client).ask(lambda: request)
        finally:
            await client.close()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(ask())
    assert shown == ["waiting", "paused"]
