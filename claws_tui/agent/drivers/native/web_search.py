"""Gives the WebSearch tool a model's client, which `tools/` may not import."""

import asyncio
import functools
from dataclasses import replace

from claws_tui.agent.core.awake_timeout import awake_timeout
from claws_tui.agent.core.context import AgentContext
from claws_tui.config.definitions import Definition
from claws_tui.errors import ClawsError
from claws_tui.models.client import ModelClient
from claws_tui.models.errors import ModelError
from claws_tui.models.web_search import Search, has_search
from claws_tui.team.core.settings import allowed_model, settings_for
from claws_tui.team.lifecycle import budget
from claws_tui.tools.base import Call, Tool
from claws_tui.tools.builtin.web import WEB_SEARCH, WebSearchInput, as_information

MAX_SECONDS = 120
_POLL_SECONDS = 0.05


def tools(context: AgentContext, model: str) -> list[Tool]:
    """Returns WebSearch, or nothing if the provider of `model` has no search."""
    if not has_search(settings_for(context.team).provider_of(model).name, model):
        return []
    run = functools.partial(_web_search, model, context.definition)
    return [replace(WEB_SEARCH, run=run, offered=lambda team, name: True)]


def _web_search(model: str, definition: Definition, call: Call, arguments: WebSearchInput) -> str:
    if not arguments.query.strip():
        raise ClawsError("The query is empty. Say what to search for.")
    settings = settings_for(call.team)
    model = allowed_model(settings, model)
    search = Search(model, arguments.query, arguments.allowed_domains, arguments.blocked_domains)
    # A tool runs in a thread, and the agent's own client belongs to the main thread's event loop.
    client = ModelClient(call.team, f"{call.actor}/search", definition)
    try:
        return as_information("WebSearch", asyncio.run(_until_cancelled(search, client, call)))
    except ModelError as error:
        raise ClawsError(f"The search failed: {error}") from error
    finally:
        spent = search.usage(settings.prices)
        if spent.total_tokens or spent.priced_usd:
            budget.charge(call.team, call.actor, spent)


async def _until_cancelled(search: Search, client: ModelClient, call: Call) -> str:
    async def run() -> str:
        async with awake_timeout(MAX_SECONDS):
            return await search.run(client)

    running = asyncio.create_task(run())
    try:
        while not running.done():
            if call.cancel.is_set():
                raise ClawsError("The search was interrupted.")
            await asyncio.wait([running], timeout=_POLL_SECONDS)
        return running.result()
    except TimeoutError as error:
        raise ClawsError(f"The search took more than {MAX_SECONDS} s. Try again later.") from error
    finally:
        running.cancel()
        await asyncio.wait([running])
        await client.close()
