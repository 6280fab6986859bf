"""The `Adapter` for the Messages API: Anthropic's own, the clouds' and any server's that speaks it."""

import contextlib
import time
from collections.abc import AsyncGenerator
from dataclasses import replace

import anthropic

from claws_tui import diagnostics
from claws_tui.config.models import listed_context_window
from claws_tui.config.providers import Provider
from claws_tui.models.adapter import ModelRequest, OnEvent
from claws_tui.models.errors import garbled_reply
from claws_tui.models.messages_api.body import body_of, capabilities_from, without_what_was_refused
from claws_tui.models.messages_api.errors import classify
from claws_tui.models.messages_api.sdk import Sdk, as_json, open_stream
from claws_tui.models.response import ModelResponse
from claws_tui.state.atomic_io import Json
from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile
from claws_tui.state.models import DEFAULT_CONTEXT_WINDOW, ModelCapabilities, capabilities_file

LOOKUP_SECONDS = 5
REMEMBER_SECONDS = 24 * 3600


class MessagesAdapter:
    def __init__(self, team: TeamFolder, provider: Provider, sdk: Sdk) -> None:
        self._team = team
        self._provider = provider
        self._sdk = sdk
        self._capabilities: dict[str, ModelCapabilities] = {}

    def _capabilities_file(self, model: str) -> JsonFile[ModelCapabilities]:
        return capabilities_file(self._team, str(self._sdk.base_url), model)

    def _remember(self, model: str, capabilities: ModelCapabilities) -> None:
        self._capabilities[model] = capabilities
        with diagnostics.log_and_continue("store a model's capabilities", OSError):
            self._capabilities_file(model).write(capabilities)

    async def capabilities(self, model: str) -> ModelCapabilities:
        """Returns the model's capabilities. The team looks them up once, so that no new teammate waits."""
        if model not in self._capabilities:
            stored = self._capabilities_file(model).read()
            if stored and time.time() - stored.checked_at < REMEMBER_SECONDS:
                self._capabilities[model] = stored
            else:
                await self._look_up(model)
        known = self._capabilities[model]
        return replace(known, context_window=self._provider.context_window or known.context_window)

    async def _look_up(self, model: str) -> None:
        guess = ModelCapabilities(listed_context_window(model) or DEFAULT_CONTEXT_WINDOW, checked_at=time.time())
        if not isinstance(self._sdk, anthropic.AsyncAnthropic):
            # The clouds have no list of models, so what theirs lack is learnt from what they refuse.
            self._remember(model, guess)
            return
        try:
            answer = await self._sdk.models.with_raw_response.retrieve(model, timeout=LOOKUP_SECONDS)
            self._remember(model, capabilities_from(answer.http_response.json(), guess))
        except (anthropic.NotFoundError, anthropic.HTTPNotImplementedError):
            self._remember(model, guess)
        except Exception as error:
            # Whatever is wrong, the request itself will tell the user better.
            diagnostics.log_failure(f"look up the capabilities of {model}", error)
            self._capabilities[model] = guess

    async def stream(self, request: ModelRequest, reply: ModelResponse, on_event: OnEvent) -> None:
        async with contextlib.aclosing(self._events(request)) as events:
            async for event in events:
                reply.add(event)
                on_event(event)

    async def _events(self, request: ModelRequest) -> AsyncGenerator[Json, None]:
        """Yields the events. Only the SDK's exceptions become a `ModelError`, so a bug of ours is never retried."""
        async with await self._open_stream(request) as events:
            try:
                async for event in events:
                    yield as_json(event)
            except Exception as error:
                raise classify(error, request.model, in_stream=True) from error

    async def _open_stream(self, request: ModelRequest) -> anthropic.AsyncStream[object]:
        """Sends the request, again and again with less in it while the server refuses an optional part."""
        capabilities = await self.capabilities(request.model)
        while True:
            body = body_of(request, capabilities)
            try:
                events = await open_stream(self._sdk, body)
            except Exception as error:
                failure = classify(error, request.model, in_stream=False)
                lesser = without_what_was_refused(error, failure, body, capabilities)
                if lesser is None:
                    raise failure from error
                capabilities = lesser
                continue
            # Only now is it known that what was dropped was the cause.
            if capabilities != self._capabilities[request.model]:
                self._remember(request.model, capabilities)
            return events

    async def refresh_cache(self, request: ModelRequest) -> ModelResponse | None:
        if not self._provider.serves_claude:
            return None
        body = body_of(request, await self.capabilities(request.model))
        body["max_tokens"] = 0
        if body.get("thinking", {}).get("type") == "enabled":
            # The API refuses a thinking budget with no room for it, and a request without one has another prefix.
            return None
        try:
            message = await self._sdk.messages.create(**body)
        except Exception as error:
            raise classify(error, request.model, in_stream=False) from error
        if not isinstance(message, anthropic.types.Message):
            raise garbled_reply()
        reply = ModelResponse()
        reply.add({"message": message.to_dict(warnings=False)})
        return reply

    async def close(self) -> None:
        await self._sdk.close()
