"""A Messages API server on loopback whose model is a script. The demo, the tests and the benchmarks share it."""

import contextlib
import json
import re
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from claws_tui.demo import api_validation
from claws_tui.state.atomic_io import Json
from claws_tui.state.transcript import text_of

BYTES_A_TOKEN = 4


@dataclass(frozen=True)
class ReceivedRequest:
    agent: str
    body: Json
    headers: Mapping[str, str]
    at: float

    @property
    def _last(self) -> list[Json]:
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, list) else [{"type": "text", "text": content}]

    @property
    def new_text(self) -> str:
        """Returns the text of the request's last turn, which holds the agent's new messages and notices."""
        return text_of(self._last)

    @property
    def results(self) -> list[str]:
        return [text_of(block["content"]) for block in self._last if block["type"] == "tool_result"]

    @property
    def errors(self) -> list[str]:
        return [text_of(block["content"]) for block in self._last if block.get("is_error")]

    @property
    def system(self) -> str:
        system = self.body["system"]
        return system if isinstance(system, str) else "".join(block["text"] for block in system)

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def everything(self) -> str:
        return json.dumps(self.body, ensure_ascii=False)


@dataclass(frozen=True)
class ToolUse:
    """A tool call. An input that is a string is sent as it is, valid JSON or not."""

    name: str
    input: Json | str


def use(tool: str, /, **arguments: Any) -> ToolUse:
    return ToolUse(tool, arguments)


@dataclass(frozen=True)
class Answer:
    """A reply for the server to stream."""

    parts: Sequence[str | ToolUse]
    stop_reason: str | None = None
    usage: Mapping[str, int] = field(default_factory=dict)
    # Seconds between words.
    pace: float = 0
    # The stream stops after its content until this is set.
    hold: threading.Event | None = None
    # How the stream goes wrong after its content: "dropped", "early" or "overloaded".
    fault: str | None = None
    # The summary of its thinking, which is sent only to a request that asks for one.
    thought: str = ""
    stop_details: Json | None = None


@dataclass(frozen=True)
class ApiError:
    """An API error for the server to return."""

    status: int
    kind: str = "api_error"
    message: str = "Scripted error"
    headers: Mapping[str, str] = field(default_factory=dict)
    code: str | None = None

    def body(self) -> Json:
        details = {"details": {"error_code": self.code}} if self.code else {}
        return {"type": "error", "error": {"type": self.kind, "message": self.message, **details}}


Script = Callable[[ReceivedRequest], Answer | ApiError]


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script: Script, context_window: int = 200_000) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.context_window = context_window
        # More that a look-up says of any model, such as its `max_tokens` and `capabilities`.
        self.model_info: Json = {}
        # The reason for each request that was refused because the real API would have refused it.
        self.objections: list[str] = []
        self.cached_bytes: dict[str, int] = {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def environment(self) -> dict[str, str]:
        """Returns the environment variables that point the SDK at this server."""
        return {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}", "ANTHROPIC_API_KEY": "scripted-key"}

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        # An agent that is interrupted or killed hangs up.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _send_json(self, status: int, body: Json, headers: Mapping[str, str] | None = None) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        model = {"type": "model", "id": self.path.rpartition("/")[2], "max_input_tokens": self.server.context_window}
        self._send_json(200, model | self.server.model_info)

    def do_POST(self) -> None:
        size = int(self.headers.get("content-length", 0))
        data = self.rfile.read(size)
        if len(data) < size:
            # The client hung up in the middle of its request.
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = ReceivedRequest(headers.get("x-claws-agent", ""), json.loads(data), headers, time.monotonic())
        needed = size // BYTES_A_TOKEN
        window = self.server.context_window
        if objection := next(api_validation.objections(request.body), None):
            self.server.objections.append(f"{request.agent}: {objection}")
            answer: Answer | ApiError = ApiError(400, "invalid_request_error", objection)
        elif needed > window:
            answer = ApiError(400, "invalid_request_error", f"prompt is too long: {needed} tokens > {window} maximum")
        else:
            answer = self.server.script(request)
        if isinstance(answer, ApiError):
            self._send_json(answer.status, answer.body(), answer.headers)
        elif request.body["max_tokens"] == 0:
            # Such a request only refreshes the cache.
            usage = {"input_tokens": 0, "output_tokens": 0, "cache_read_input_tokens": needed, **answer.usage}
            message = {"id": "msg_scripted", "type": "message", "role": "assistant", "model": request.body["model"]}
            self._send_json(200, message | {"content": [], "stop_reason": "max_tokens", "usage": usage})
        else:
            self._stream(request, answer, size)

    def _write(self, *events: Json) -> None:
        data = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _stream(self, request: ReceivedRequest, answer: Answer, size: int) -> None:
        previous = self.server.cached_bytes.get(request.agent, 0)
        cached = previous if previous < size else 0
        self.server.cached_bytes[request.agent] = size
        usage = {"input_tokens": (size - cached) // BYTES_A_TOKEN, "cache_read_input_tokens": cached // BYTES_A_TOKEN}
        usage |= {"output_tokens": len(str(answer.parts)) // BYTES_A_TOKEN + 1, **answer.usage}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        message = {"id": "msg_scripted", "type": "message", "role": "assistant", "model": request.body["model"]}
        batch: list[Json] = [
            {"type": "message_start", "message": message | {"content": [], "usage": usage | {"output_tokens": 1}}}
        ]
        for event in _content_events(request, answer):
            batch.append(event)
            if answer.pace and "delta" in event:
                self._write(*batch)
                batch = []
                time.sleep(answer.pace)
        if batch:
            self._write(*batch)
        while answer.hold and not answer.hold.wait(0.2):
            self._write({"type": "ping"})
        self._finish(answer, usage["output_tokens"])

    def _finish(self, answer: Answer, output_tokens: int) -> None:
        if answer.fault == "dropped":
            self.close_connection = True
            # The agent may have hung up first.
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        if answer.fault == "overloaded":
            self._write(ApiError(529, "overloaded_error", "Overloaded").body())
        elif answer.fault is None:
            usual = "tool_use" if any(isinstance(part, ToolUse) for part in answer.parts) else "end_turn"
            ending = {"stop_reason": answer.stop_reason or usual, "stop_details": answer.stop_details}
            delta = {"delta": ending, "usage": {"output_tokens": output_tokens}}
            self._write({"type": "message_delta", **delta}, {"type": "message_stop"})
        self.wfile.write(b"0\r\n\r\n")


def _content_events(request: ReceivedRequest, answer: Answer) -> Iterator[Json]:
    """Yields the stream's events for each block of `answer`, after a signed thinking block if one was asked for."""
    blocks: list[tuple[Json, list[Json]]] = []
    thinking = request.body.get("thinking", {})
    if thinking.get("type") in ("adaptive", "enabled"):
        signed = [{"type": "signature_delta", "signature": api_validation.signature_for(request.body)}]
        if answer.thought and thinking.get("display") == "summarized":
            signed.insert(0, {"type": "thinking_delta", "thinking": answer.thought})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, signed))
    for part in answer.parts:
        if isinstance(part, str):
            half = len(part) // 2
            pieces = re.findall(r"\s*\S+\s*|\s+", part) if answer.pace else [part[:half], part[half:]]
            blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]))
        else:
            text = part.input if isinstance(part.input, str) else json.dumps(part.input)
            start = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:20]}", "name": part.name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in (text[:9], text[9:])]
            blocks.append((start, deltas))
    for index, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
