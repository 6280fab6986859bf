"""Control messages: a JSON object, as a string, in a message's text."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from claws_tui.config.names import Role, role_of
from claws_tui.state.agents import TurnEnd as TurnEnd
from claws_tui.state.atomic_io import Json
from claws_tui.state.inbox import Message


class Kind(StrEnum):
    IDLE = "idle_notification"
    SHUTDOWN_REQUEST = "shutdown_request"
    SHUTDOWN_APPROVED = "shutdown_approved"
    SHUTDOWN_REJECTED = "shutdown_rejected"
    ABORT_TURN = "abort_turn"
    TASK_ASSIGNMENT = "task_assignment"
    PLAN_REQUEST = "plan_approval_request"
    PLAN_RESPONSE = "plan_approval_response"
    # The rest are claws' own.
    RESUME = "resume"
    COMPACT = "compact"
    CLEAR = "clear"
    REWIND = "rewind"
    NUDGE = "idle_nudge"
    # Something to know, but not to wake for.
    NOTE = "note"
    STEER = "steer"
    FOLLOW_UP = "follow_up"
    REPORT = "subagent_report"


# Acted on by the runtime, even in mid-turn, and never shown to the model.
CONTROL = frozenset({Kind.SHUTDOWN_REQUEST, Kind.ABORT_TURN, Kind.RESUME, Kind.COMPACT, Kind.CLEAR, Kind.REWIND})
_WAKING = frozenset({Kind.PLAN_REQUEST, Kind.PLAN_RESPONSE, Kind.NUDGE, Kind.STEER, Kind.FOLLOW_UP, Kind.REPORT})
_RESERVED_FOR_DIRECTORS = CONTROL | {Kind.PLAN_RESPONSE, Kind.NUDGE, Kind.NOTE, Kind.STEER, Kind.FOLLOW_UP}


@dataclass(frozen=True)
class ControlMessage:
    """A parsed control message."""

    kind: Kind
    fields: Json

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return "" if value is None else str(value)


def encode(kind: Kind, sender: str, **fields: Any) -> str:
    """Returns the text of a control message. Fields that are None are left out."""
    present = {key: value for key, value in fields.items() if value is not None}
    return json.dumps({"type": kind, "from": sender, **present}, ensure_ascii=False)


def parse(message: Message) -> ControlMessage | None:
    """Returns the control message in `message`, or None if it is plain text or its sender may not send it."""
    return _parse_object(message) if message.text.startswith("{") else None


# Results wait in the lead's inbox for the digest, and it goes through them all each time that one more arrives.
@functools.lru_cache(maxsize=4096)
def _parse_object(message: Message) -> ControlMessage | None:
    try:
        fields = json.loads(message.text)
        kind = Kind(fields["type"])
    except (ValueError, KeyError, RecursionError):
        return None
    sender = role_of(message.sender)
    # Only a sub-agent's parent can write to it, so a sub-agent obeys its sender whatever that sender's role.
    if (
        kind in _RESERVED_FOR_DIRECTORS
        and sender in (Role.TEAMMATE, Role.SUBAGENT)
        and role_of(message.to) is not Role.SUBAGENT
    ):
        return None
    if kind is Kind.REPORT and sender is not Role.SUBAGENT:
        return None
    return ControlMessage(kind, fields | {"from": message.sender})


def kind_of(message: Message) -> Kind | None:
    signal = parse(message)
    return signal.kind if signal else None


def wakes_agent(message: Message) -> bool:
    """Returns whether `message` is worth waking a model for."""
    if (signal := parse(message)) is None:
        return True
    if signal.kind is Kind.IDLE:
        trouble = signal.text("idle_reason") in (TurnEnd.FAILED, TurnEnd.BLOCKED)
        is_urgent_result = signal.fields.get("completed_task_id") and not signal.fields.get("can_wait")
        return trouble or bool(is_urgent_result or signal.fields.get("news"))
    return signal.kind in _WAKING


def can_wait(message: Message) -> bool:
    """Returns whether `message` is news for the lead that need not wake it until no teammate is working."""
    signal = parse(message)
    return signal is not None and signal.kind is Kind.IDLE and bool(signal.fields.get("can_wait"))


def tells_model_nothing(message: Message) -> bool:
    """Returns whether a model can do without `message`. A reserved task is told of when it is claimed."""
    signal = parse(message)
    if signal is None or signal.kind is not Kind.IDLE:
        return signal is not None and signal.kind is Kind.TASK_ASSIGNMENT
    says = any(signal.fields.get(key) for key in ("completed_task_id", "summary", "result", "can_wait"))
    return not says and signal.text("idle_reason") == TurnEnd.AVAILABLE


def _describe_idle(signal: ControlMessage) -> str:
    state = {"interrupted": "was interrupted", "failed": "failed", "blocked": "is blocked"}
    completed = f"completed task #{task}" if (task := signal.text("completed_task_id")) else None
    head = " and ".join(filter(None, [completed, state.get(signal.text("idle_reason"))])) or "ended its turn"
    result = f"Its last words: {signal.text('result')}" if signal.text("result") else ""
    return "\n".join(filter(None, [f"{signal.text('from')} {head}.", signal.text("summary"), result]))


def _describe_plan_response(signal: ControlMessage) -> str:
    head = "Plan approved." if signal.fields.get("approved") is True else "Plan rejected; revise it and submit again."
    return f"{head} {signal.text('feedback')}".strip()


_DESCRIBERS: dict[Kind, Callable[[ControlMessage], str]] = {
    Kind.IDLE: _describe_idle,
    Kind.SHUTDOWN_REQUEST: lambda s: "Please shut down.",
    Kind.SHUTDOWN_APPROVED: lambda s: f"{s.text('from')} agreed to shut down.",
    Kind.SHUTDOWN_REJECTED: lambda s: f"{s.text('from')} declined to shut down: {s.text('reason')}.",
    Kind.ABORT_TURN: lambda s: "Stop this turn.",
    Kind.TASK_ASSIGNMENT: lambda s: f"Task #{s.text('task_id')} is reserved for you: {s.text('subject')}",
    Kind.PLAN_REQUEST: lambda s: f"{s.text('from')} asks for approval of this plan:\n{s.text('plan')}",
    Kind.PLAN_RESPONSE: _describe_plan_response,
    Kind.RESUME: lambda s: "Carry on.",
    Kind.COMPACT: lambda s: "Compact your conversation.",
    Kind.REWIND: lambda s: "Go back to an earlier conversation.",
    Kind.CLEAR: lambda s: "Start a new conversation.",
}


def in_words(message: Message) -> str:
    """Returns the message as a person or a model should read it."""
    if (signal := parse(message)) is None:
        return message.text
    return _DESCRIBERS[signal.kind](signal) if signal.kind in _DESCRIBERS else signal.text("text")
