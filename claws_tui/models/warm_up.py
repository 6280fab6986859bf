"""Running requests that never leave this process, so that forked agents share all that the SDK builds on first use."""

import asyncio
import contextlib
import json

import anthropic
import httpx2

from claws_tui import diagnostics
from claws_tui.config.models import FAMILIES, cost_of
from claws_tui.config.providers import BUILT_IN
from claws_tui.models.adapter import ModelRequest
from claws_tui.models.http import trust_store
from claws_tui.models.messages_api.body import body_of
from claws_tui.models.messages_api.sdk import as_json, make_sdk, open_stream
from claws_tui.models.response import ModelResponse
from claws_tui.state.atomic_io import Json
from claws_tui.state.models import ModelCapabilities

# Python rewrites a function's code in its first few runs, which would copy its page into each agent.
ROUNDS = 10
_MOST_SECONDS = 10

_EVENTS: list[Json] = [
    {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 1}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": "", "signature": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "a"}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "a"}},
    {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "a"}},
    {
        "type": "content_block_start",
        "index": 2,
        "content_block": {"type": "tool_use", "id": "a", "name": "a", "input": {}},
    },
    {"type": "content_block_delta", "index": 2, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
    {"type": "content_block_stop", "index": 2},
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 1}},
    {"type": "message_stop"},
]


def _answer(request: httpx2.Request) -> httpx2.Response:
    if request.method == "GET":
        return httpx2.Response(200, json={"id": "a", "type": "model"})
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _EVENTS)
    return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=stream.encode())


async def _request() -> None:
    # Made and never used: this loads the real transport, and the SDK's search for credentials.
    await make_sdk(BUILT_IN["anthropic"], "none", None).close()
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(_answer))
    async with anthropic.AsyncAnthropic(api_key="none", base_url="http://warm-up.invalid", http_client=http) as sdk:
        await sdk.models.with_raw_response.retrieve("a")
        request = ModelRequest("a", "a", [], [{"role": "user", "content": [{"type": "text", "text": "a"}]}])
        reply = ModelResponse()
        async for event in await open_stream(sdk, body_of(request, ModelCapabilities())):
            reply.add(as_json(event))
        reply.content()


async def _answer_on_socket(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer):
        await reader.readuntil(b"{}")
        writer.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n")


async def _exchange_on_socket() -> None:
    """Runs the code under the SDKs that speaks HTTP, which an in-memory transport passes over."""
    async with asyncio.timeout(_MOST_SECONDS), await asyncio.start_server(_answer_on_socket, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        for _ in range(ROUNDS):
            async with httpx2.AsyncClient(trust_env=False, verify=trust_store()) as http:
                await http.post(url, content=b"{}")


def warm_up() -> None:
    """Runs the requests, leaving no thread or open file. A failure only means that agents start more slowly."""
    with diagnostics.log_and_continue("warm up the SDK", Exception):
        for family in FAMILIES:
            cost_of(family, {}, 1, 1, 1, 1)
        for _ in range(ROUNDS):
            asyncio.run(_request())
        asyncio.run(_exchange_on_socket())
