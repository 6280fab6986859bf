"""Claude Code's messages and tasks in our shapes."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime

from claws_tui.state import atomic_io
from claws_tui.state.atomic_io import Json
from claws_tui.state.inbox import Message
from claws_tui.state.tasks import Task, TaskDetails, TaskState
from claws_tui.state.usage import Usage
from claws_tui.team.claude_code.files import ClaudeFolder, text_at
from claws_tui.team.tasks.task_view import TaskView

# Claude Code's files say nothing of what was spent.
UNKNOWN_COST = Usage(unpriced=1)

_CONTROL_TEXTS = {
    "task_assignment": "Task #{taskId} is assigned: {subject}",
    "shutdown_request": "Please shut down. {reason}",
    "shutdown_approved": "{from} agreed to shut down.",
    "shutdown_rejected": "{from} declined to shut down: {reason}",
    "plan_approval_request": "{from} asks for approval of this plan:\n{planContent}",
    "permission_request": "{from} asks for permission to use {tool_name}: {description}",
}


@dataclass(frozen=True)
class ClaudeMessage(Message):
    """A control message has its meaning in words as `text`, for screens. `to_json` gives it as it was `written`."""

    written: str = ""

    def to_json(self) -> Json:
        return super().to_json() | {"text": self.written}

    @property
    def body(self) -> Json:
        return _body(self.written)


def _body(text: str) -> Json:
    """Returns the JSON object of a control message, or an empty one for any other text."""
    try:
        body = json.loads(text) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body.get("type"), str) else {}


class _BlankIfMissing(dict[str, object]):
    def __missing__(self, key: str) -> str:
        return ""


def _in_words(sender: str, text: str) -> str:
    """Returns what a control message means, in words, and any other text unchanged."""
    body = _BlankIfMissing(_body(text) | {"from": sender})
    kind = str(body["type"])
    if kind == "idle_notification":
        state = {"failed": "failed", "interrupted": "was interrupted"}.get(str(body["idleReason"]), "is idle")
        return f"{sender} {state}. {body['failureReason'] or body['summary'] or body['result']}".strip()
    if kind == "plan_approval_response":
        return f"Plan {'approved' if body['approved'] is True else 'rejected'}. {body['feedback']}".strip()
    if kind == "permission_response":
        return f"Permission {'given' if body['subtype'] == 'success' else 'refused'}. {body['error']}".strip()
    return _CONTROL_TEXTS[kind].format_map(body).strip() if kind in _CONTROL_TEXTS else text


def seconds_at(raw: Json, key: str) -> float:
    """Returns the time at `key`, which is in ISO form or in milliseconds, as seconds. Returns 0 if it is neither."""
    value = raw.get(key)
    try:
        seconds = datetime.fromisoformat(value).timestamp() if isinstance(value, str) else float(value or 0) / 1000
    except (ValueError, TypeError, OverflowError):
        return 0
    return seconds if 0 < seconds < 2**33 else 0


def message_from(raw: Json, to: str) -> ClaudeMessage:
    sender = text_at(raw, "from")
    text = text_at(raw, "text")
    # Older versions give a message no id. One that is sent to everyone may have the same id in each inbox.
    identity = [to, text_at(raw, "msg_id") or [sender, text, raw.get("timestamp")]]
    return ClaudeMessage(
        id=hashlib.sha1(atomic_io.dump(identity)).hexdigest(),
        sender=sender,
        to=to,
        text=_in_words(sender, text),
        timestamp=int(seconds_at(raw, "timestamp")),
        read=raw.get("read") is True,
        summary=text_at(raw, "summary") or None,
        written=text,
    )


def _ids(raw: Json, key: str) -> tuple[str, ...]:
    return tuple(map(str, raw[key])) if isinstance(raw.get(key), list) else ()


def _task_from(folder: ClaudeFolder, task_id: str, raw: Json) -> Task:
    try:
        changed = int(folder.task_path(task_id).stat().st_mtime)
    except OSError:
        # Claude Code has just deleted the task.
        changed = 0
    status = next((state for state in TaskState if state == raw.get("status")), TaskState.PENDING)
    return Task(
        id=task_id,
        subject=text_at(raw, "subject"),
        description=text_at(raw, "description"),
        status=status,
        owner=text_at(raw, "owner") or None,
        blocks=_ids(raw, "blocks"),
        blocked_by=_ids(raw, "blockedBy"),
        created_at=changed,
        updated_at=changed,
    )


def _is_listed(raw: Json) -> bool:
    """Returns False for a deleted task, and for the records of its own that Claude Code keeps among the tasks."""
    metadata = raw.get("metadata")
    return raw.get("status") != "deleted" and not (isinstance(metadata, dict) and metadata.get("_internal"))


def task_views(folder: ClaudeFolder) -> list[TaskView]:
    """Returns the team's tasks. A blocker whose file is gone was finished, since Claude Code deletes finished tasks."""
    raws = {each: raw for each in folder.task_ids() if (raw := folder.task(each)) and _is_listed(raw)}
    tasks = [_task_from(folder, task_id, raw) for task_id, raw in raws.items()]
    unfinished = {task.id for task in tasks if task.status is not TaskState.COMPLETED}
    return [
        TaskView(
            task,
            TaskDetails(active_form=text_at(raws[task.id], "activeForm") or None),
            tuple(each for each in task.blocked_by if each in unfinished and task.id in unfinished),
            UNKNOWN_COST,
        )
        for task in tasks
    ]
