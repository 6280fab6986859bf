"""Reads hooks from the settings, and interprets their answers."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from claws_tui.config.field_reader import FieldReader, normalize_key
from claws_tui.config.tool_names import same_tool
from claws_tui.errors import ClawsError

DEFAULT_TIMEOUT_SECONDS = 60
MAX_ANSWER_BYTES = 100_000
_TARGET_KEYS = {"command": "command", "http": "url", "prompt": "prompt"}


class HookEvent(StrEnum):
    PRE_TOOL_USE = "PreToolUse"
    POST_TOOL_USE = "PostToolUse"
    TASK_CREATED = "TaskCreated"
    TASK_COMPLETED = "TaskCompleted"
    TEAMMATE_IDLE = "TeammateIdle"


@dataclass(frozen=True)
class Hook:
    event: HookEvent
    # command, http or prompt.
    kind: str
    # The command, the URL or the prompt.
    target: str
    # The settings file that declares the hook.
    source: str
    matcher: str = ".*"
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    headers: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    # A rule such as `Bash(git push *)` that a call must also fit.
    condition: str | None = None

    def matches(self, tool: str) -> bool:
        if any(same_tool(name.strip(), tool) for name in re.split("[|,]", self.matcher)):
            return True
        # As in Claude Code, plain names are whole names, and an expression such as `^mcp__` may match a part.
        return not re.fullmatch(r"[\w\s|,-]+", self.matcher) and re.search(self.matcher, tool) is not None


@dataclass(frozen=True)
class HookResult:
    # Why the hook blocks, if it does.
    block: str | None = None
    # "allow" or "ask", from a PreToolUse hook.
    permission: str | None = None
    # Something more for the model to know.
    context: str | None = None
    # The hook asked to change the call's input, which claws does not do.
    rewrites: bool = False


_EVENTS = {normalize_key(event): event for event in HookEvent}


def parse(sections: Iterable[FieldReader]) -> list[Hook]:
    """Returns the hooks in these settings.

    Events that only other programs have are skipped, since the files are shared.
    """
    hooks: list[Hook] = []
    for section in sections:
        for key, value in section.data.items():
            event = _EVENTS.get(normalize_key(key))
            if value and event:
                groups = [value] if isinstance(value, Mapping) else value
                hooks += _hooks_for(event, FieldReader({key: groups}, section.source), key)
    return hooks


def _hooks_for(event: HookEvent, entry: FieldReader, key: str) -> Iterator[Hook]:
    command = entry.raw(key)
    if isinstance(command, str):
        yield Hook(event, "command", command, entry.source.name)
        return
    for group in entry.sections(key):
        matcher = group.text("matcher")
        if not matcher or matcher == "*":
            matcher = ".*"
        try:
            re.compile(matcher)
        except re.error as error:
            raise group.error("matcher", f"is not a regular expression ({error})") from error
        handlers = group.sections("hooks") if "hooks" in group.data else [group]
        for handler in handlers:
            kind = handler.choice("type", {kind: kind for kind in _TARGET_KEYS}) or "command"
            target = handler.required_text(_TARGET_KEYS[kind])
            if kind == "http" and not target.lower().startswith(("http://", "https://")):
                raise handler.error("url", "must start with http:// or https://")
            timeout = handler.number("timeout") or DEFAULT_TIMEOUT_SECONDS
            model = handler.text("model")
            condition = handler.text("if")
            yield Hook(event, kind, target, entry.source.name, matcher, timeout, _headers(handler), model, condition)


def _headers(handler: FieldReader) -> dict[str, str]:
    """Returns the hook's HTTP headers. They expand only the variables that the hook lists."""
    allowed = handler.words("allowedEnvVars") or ()

    def value_of(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return os.environ.get(name, "") if name in allowed else ""

    written = handler.section("headers").data
    return {name: re.sub(r"\$(?:(\w+)|\{(\w+)\})", value_of, str(value)) for name, value in written.items()}


def parse_answer(event: HookEvent, answer: str) -> HookResult:
    """Returns the verdict in a command's output, a response's body or a model's reply.

    Anything but a JSON object lets the action go ahead.
    """
    try:
        data = json.loads(answer)
    except (ValueError, RecursionError):
        return HookResult()
    if not isinstance(data, dict):
        return HookResult()
    specific = data["hookSpecificOutput"] if isinstance(data.get("hookSpecificOutput"), dict) else {}
    decision = specific.get("permissionDecision") or data.get("decision")
    if decision in ("deny", "block") or data.get("ok") is False:
        return HookResult(
            block=str(specific.get("permissionDecisionReason") or data.get("reason") or "It gave no reason.")
        )
    if data.get("continue") is False and event in (HookEvent.PRE_TOOL_USE, HookEvent.POST_TOOL_USE):
        return HookResult(block=str(data.get("stopReason") or "It gave no reason."))
    context = specific.get("additionalContext")
    rewrites = bool(specific.get("updatedInput"))
    permission = None
    if decision == "ask":
        permission = "ask"
    # A hook that rewrites the input allows only the rewritten call, which is never made.
    elif decision in ("allow", "approve") and not rewrites:
        permission = "allow"
    return HookResult(permission=permission, context=str(context) if context else None, rewrites=rewrites)


def post(hook: Hook, payload: bytes) -> str:
    """Sends `payload` to an http hook, and returns the response's body."""
    # Slow to import, and few hooks need them.
    import http.client
    import urllib.request

    try:
        request = urllib.request.Request(hook.target, payload, {"Content-Type": "application/json", **hook.headers})
        with urllib.request.urlopen(request, timeout=hook.timeout) as response:
            return bytes(response.read(MAX_ANSWER_BYTES)).decode("utf-8", "replace")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise ClawsError(f"failed: {error}") from error
