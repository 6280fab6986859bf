"""A model's reply, put together from the events of its stream."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from claws_tui.config.models import Price, cost_of
from claws_tui.state.files import Json
from claws_tui.state.usage import Usage

_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}
_KEPT = {
    "text": ("text",),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": ("id", "name", "input"),
}
# After these the last block may stop anywhere. A tool call cut short can parse, and still lack fields.
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "schema_enforcement_failed")


@dataclass
class Reply:
    stop_reason: str | None = None
    usage: dict[str, int] = field(default_factory=dict)
    # Tool calls that must not run, each with the reason to give the model.
    broken: dict[str, str] = field(default_factory=dict)
    _blocks: dict[int, Json] = field(default_factory=dict)
    _arguments: dict[int, str] = field(default_factory=dict)

    def add(self, event: Json) -> None:
        kind, index, delta = event.get("type"), event.get("index", 0), event.get("delta") or {}
        if kind == "content_block_start":
            self._blocks[index] = dict(event["content_block"])
        elif kind == "content_block_delta" and delta.get("type") == "input_json_delta":
            self._arguments[index] = self._arguments.get(index, "") + delta["partial_json"]
        elif kind == "content_block_delta" and (key := _DELTAS.get(delta.get("type", ""))):
            block = self._blocks[index]
            block[key] = (block.get(key) or "") + delta[key]
        elif kind == "message_delta":
            self.stop_reason = delta.get("stop_reason") or self.stop_reason
        counts = event.get("usage") or (event.get("message") or {}).get("usage") or {}
        self.usage |= {key: value for key, value in counts.items() if type(value) is int and value > 0}

    @property
    def characters(self) -> int:
        streamed = (block.get("text") or block.get("thinking") or "" for block in self._blocks.values())
        return sum(map(len, [*streamed, *self._arguments.values()]))

    def priced(self, model: str, prices: Mapping[str, Price], least_output: int = 0) -> Usage:
        keys = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        fresh, output, read, written = (self.usage.get(key, 0) for key in keys)
        output = max(output, least_output)
        cost = cost_of(model, prices, fresh, output, read, written)
        return Usage(fresh, output, read, written, 1, cost or 0, int(cost is None))

    def content(self) -> list[Json]:
        """The blocks that the API will take back in the next request."""
        kept = []
        for index, block in self._blocks.items():
            kind = block.get("type", "")
            if kind == "tool_use":
                block["input"] = self._input(index, block)
            is_hollow = (kind == "text" and not block.get("text", "").strip()) or (
                kind == "thinking" and not block.get("signature")
            )
            if not is_hollow and not (kind == "tool_use" and self.stop_reason == "refusal"):
                kept.append({key: block.get(key, "") for key in ("type", *_KEPT[kind])} if kind in _KEPT else block)
        while kept and kept[-1]["type"] in ("thinking", "redacted_thinking"):
            kept.pop()
        return kept

    def _input(self, index: int, block: Json) -> Json:
        if self.stop_reason in _CUT_SHORT and index == max(self._blocks):
            self.broken[block["id"]] = (
                f"Not run: your reply was cut off ({self.stop_reason}) in this call. Make it again, in smaller pieces."
            )
            return {}
        try:
            value = json.loads(text) if (text := self._arguments.get(index, "").strip()) else block.get("input") or {}
        except (ValueError, RecursionError):
            value = None
        if isinstance(value, dict):
            return value
        self.broken[block["id"]] = "Not run: the input of this call was not a valid JSON object. Make it again."
        return {}
