"""Texts that bring a model up to date when it cannot be given its whole conversation."""

import json

from claws_tui.agent.core.context import AgentContext
from claws_tui.config.names import LEAD, Role
from claws_tui.state import control_messages, inbox, subagent_runs, transcript
from claws_tui.state.atomic_io import Json
from claws_tui.state.control_messages import Kind
from claws_tui.state.roster import info_file, roster_file
from claws_tui.state.tasks import TaskState
from claws_tui.team.tasks import claiming, task_queue
from claws_tui.text import head_and_tail

BLOCK_CHARACTERS = 4000
MAX_OPEN_TASKS = 100


def digest(messages: list[Json], characters: int) -> str:
    """Returns the conversation as plain text of at most `characters`."""
    lines = []
    for message in messages:
        for block in message["content"]:
            if block["type"] == "tool_use":
                text = f"called {block['name']} {json.dumps(block['input'])}"
            else:
                text = block.get("text") or transcript.text_of(block.get("content"))
            if text:
                lines.append(f"[{message['role']}] {head_and_tail(text, BLOCK_CHARACTERS)}")
    return head_and_tail("\n".join(lines), characters)


def role_summary(context: AgentContext) -> str:
    """Returns the agent's role, tasks and open plans, from the team's files. The roster is told separately."""
    team = context.team
    name = context.name
    parts = []
    if context.role is Role.SUBAGENT:
        parts.append(f"Your job:\n{subagent_runs.run_file(team, name).get().task}")
    teammate = roster_file(team).get().member(name)
    if teammate and teammate.role:
        parts.append(f"Your role: {teammate.role}")
    if teammate and teammate.prompt:
        parts.append(f"Your first prompt:\n{teammate.prompt}")
    if name == LEAD and (goal := info_file(team).get().task):
        parts.append(f"The team's goal:\n{goal}")
    if task := claiming.held_task(team, name):
        parts.append(f"You hold this task.\n{claiming.briefing(team, task)}")
    if context.role is not Role.SUBAGENT and (open_tasks := _open_tasks(context)):
        parts.append("\n".join(["Open tasks:", *open_tasks[:MAX_OPEN_TASKS]]))
    parts += _open_plans(context)
    return "\n\n".join(["Where you stand, from the team's files:", *parts]) if parts else ""


def _open_tasks(context: AgentContext) -> list[str]:
    """Returns a line for each unfinished task that the agent owns; for the lead, for every one."""
    return [
        str(view)
        for view in task_queue.list_tasks(context.team, context.name)
        if view.task.status is not TaskState.COMPLETED and context.name in (LEAD, view.task.owner)
    ]


def _open_plans(context: AgentContext) -> list[str]:
    waiting: dict[str, str] = {}
    for message in inbox.history(context.team, limit=2000):
        kind = control_messages.kind_of(message)
        if kind is Kind.PLAN_REQUEST and message.read and context.name in (message.to, message.sender):
            waiting[message.sender] = f"Still open: {control_messages.in_words(message)}"
        elif kind is Kind.PLAN_RESPONSE:
            waiting.pop(message.to, None)
    return list(waiting.values())
