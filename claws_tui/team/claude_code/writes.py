"""The two things that we change in a Claude Code team: a message to an agent, and a new task."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from claws_tui.config.names import LEAD, USER
from claws_tui.errors import ClawsError
from claws_tui.state.atomic_io import Json
from claws_tui.state.tasks import is_id
from claws_tui.team.claude_code.files import CLAUDE_LEAD, ClaudeFolder, append_to, locked, write
from claws_tui.team.core import mail
from claws_tui.text import listing, one_line


def find_member(folder: ClaudeFolder, name: str, *others: str) -> str:
    """Returns `name` if it is on the roster or among `others`. `lead` means Claude Code's lead."""
    names = [member["name"] for member in folder.members()]
    if name in (*names, *others):
        return name
    if name == LEAD:
        return CLAUDE_LEAD
    raise ClawsError(f"There is nobody called '{one_line(name, 70)}'. The names are: {listing(names, 70)}.")


def _require_team(folder: ClaudeFolder) -> None:
    if not folder.path.is_dir():
        raise ClawsError(f"The Claude Code team '{folder.name}' has ended: its folder is gone.")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _post(folder: ClaudeFolder, name: str, text: str) -> None:
    folder.inbox(name).parent.mkdir(exist_ok=True)
    append_to(folder.inbox(name), {"from": USER, "text": text, "timestamp": _now(), "read": False})


def send(folder: ClaudeFolder, to: str, text: str) -> list[str]:
    """Sends the user's message to one agent or to everyone, and returns the recipients' names."""
    mail.check_text(text)
    _require_team(folder)
    names = [member["name"] for member in folder.members()] if to == mail.EVERYONE else [find_member(folder, to)]
    for position, name in enumerate(names):
        try:
            _post(folder, name, text)
        except ClawsError as error:
            if position == 0:
                raise
            raise ClawsError(f"Sent only to {listing(names[:position])}. {error}") from error
    return names


def add_task(folder: ClaudeFolder, subject: str, description: str, owner: str | None, blocked_by: Sequence[str]) -> str:
    """Adds a task, tells its owner if it has one, and returns its id."""
    subject = mail.check_text(subject, "subject").strip()
    mail.check_text(subject + description, "description")
    _require_team(folder)
    owner = find_member(folder, owner) if owner else None
    blockers = list(dict.fromkeys(each.strip().removeprefix("#") for each in blocked_by))
    if missing := [each for each in blockers if each not in folder.task_ids()]:
        raise ClawsError(f"There is no task #{one_line(missing[0], 40)}. List the tasks to see their ids.")
    folder.tasks_path.mkdir(parents=True, exist_ok=True)
    with locked(folder.tasks_path / ".lock"):
        task_id = str(max([_highest_deleted(folder), *map(int, folder.task_ids())]) + 1)
        task: Json = {"id": task_id, "subject": subject, "description": description, "status": "pending"}
        task |= {"blocks": [], "blockedBy": blockers}
        if owner:
            task["owner"] = owner
        write(folder.task_path(task_id), task)
    try:
        for blocker in blockers:
            append_to(folder.task_path(blocker), task_id, "blocks")
        if owner:
            assignment = {"type": "task_assignment", "taskId": task_id, "subject": subject, "description": description}
            _post(folder, owner, json.dumps(assignment | {"assignedBy": USER, "timestamp": _now()}))
    except ClawsError as error:
        raise ClawsError(f"Task #{task_id} was added, so do not add it again. But: {error}") from error
    return task_id


def _highest_deleted(folder: ClaudeFolder) -> int:
    """Returns the highest id of any task that Claude Code has deleted, which must not be used again."""
    try:
        text = (folder.tasks_path / ".highwatermark").read_text(errors="replace").strip()
    except FileNotFoundError:
        return 0
    return int(text) if is_id(text) else 0
