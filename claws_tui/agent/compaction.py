"""Replacing a long conversation with a summary, and with what the files say of the agent's place in the team."""

import json
from dataclasses import replace

from claws_tui.agent import prompt
from claws_tui.agent.asking import Asker
from claws_tui.agent.conversation import CHARACTERS_A_TOKEN, estimate_tokens
from claws_tui.agent.session import Session
from claws_tui.config.names import LEAD, Role
from claws_tui.models.client import Request
from claws_tui.models.faults import Fault, Remedy
from claws_tui.state import events, inbox, protocol, runs, transcript
from claws_tui.state.events import EventKind
from claws_tui.state.files import Json
from claws_tui.state.protocol import Kind
from claws_tui.state.roster import info_file, roster_file
from claws_tui.state.tasks import TaskState
from claws_tui.team import claiming, tasks
from claws_tui.text import head_and_tail, tokens
from claws_tui.tools import envelope

FULL_AT = 0.8
SUMMARY_TOKENS = 8000
BLOCK_CHARACTERS = 4000
SMALLEST_DIGEST = 2000
SMALLEST_SHARE = 500
_STANDING = "Where you stand, from the team's files:"


def is_due(context_tokens: int, window: int, max_tokens: int) -> bool:
    return context_tokens > min(window * FULL_AT, window - min(max_tokens, window // 4))


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def digest(messages: list[Json], characters: int) -> str:
    """The conversation as plain text that fits, for when it is too long to be sent as it is."""
    lines = []
    for message in messages:
        for block in message["content"]:
            call = f"called {block['name']} {json.dumps(block['input'])}" if block["type"] == "tool_use" else ""
            if text := block.get("text") or call or transcript.text_of(block.get("content")):
                lines.append(f"[{message['role']}] {head_and_tail(text, BLOCK_CHARACTERS)}")
    return head_and_tail("\n".join(lines), characters)


async def _summarise(asker: Asker, request: Request, messages: list[Json], window: int, fits: bool) -> str:
    ask = _text(envelope.notice(prompt.template("compact")))
    request = replace(request, max_tokens=min(request.max_tokens, SUMMARY_TOKENS, window // 8))
    room = min(window, estimate_tokens(messages)) * CHARACTERS_A_TOKEN // 2
    # With the conversation's own prefix, the summary is read from the cache.
    attempt = replace(request, messages=[*messages, {"role": "user", "content": [ask]}]) if fits else None
    for _ in range(6):
        if attempt is None:
            content = [_text(digest(messages, max(room, SMALLEST_DIGEST))), ask]
            attempt = replace(
                request, system="You are a coding agent.", tools=(), messages=[{"role": "user", "content": content}]
            )
            room //= 3
        try:
            reply, _ = await asker.ask(lambda sent=attempt: sent, "compacting", show=False)  # type: ignore[misc]
            if summary := transcript.text_of(reply.content()):
                return summary
            if not attempt.tools:
                break
        except Fault as fault:
            if fault.remedy in (Remedy.NONE, Remedy.OTHER_MODEL):
                raise
        attempt = None
    return digest(messages, SMALLEST_DIGEST)


def _fit(texts: list[str], characters: int) -> list[str]:
    """Cut the longest of `texts` until together they fit. Short ones stay whole."""
    share = characters
    for position, length in enumerate(sorted(map(len, texts))):
        if length > (share := characters // (len(texts) - position)):
            break
        characters -= length
    return [head_and_tail(text, max(share, SMALLEST_SHARE)) for text in texts]


async def compact(session: Session, asker: Asker, request: Request, window: int, *, fits: bool) -> None:
    conversation = session.conversation
    messages, before = list(conversation.messages), conversation.context_tokens
    if len(messages) < 2 and fits:
        return
    # What the model has not answered yet is carried over as it came, so no mail is known only by a summary.
    pending = messages[-1]["content"] if messages and messages[-1]["role"] == "user" else []
    texts = [block["text"] for block in pending if block["type"] == "text" and _STANDING not in block["text"][:80]]
    room = window // 2
    if len(messages) > 1:
        summary = await _summarise(asker, request, messages, window, fits)
        where = transcript.path_of(session.team, session.name)
        head = f"Your conversation was compacted; the whole of it is in {where}. Your summary of it:"
        texts.insert(0, envelope.notice(f"{head}\n\n{summary}"))
    else:
        # There is nothing left to sum up, so the window is smaller than it was said to be.
        room = min(room, estimate_tokens(pending) // 3)
    if facts := standing(session):
        texts.insert(0, envelope.notice(facts))
    conversation.record("reset", content=[_text(text) for text in _fit(texts, room * CHARACTERS_A_TOKEN)])
    after = conversation.context_tokens
    session.log.problem(f"Compacted the conversation from {tokens(before)} tokens to about {tokens(after)}.")
    events.record(session.team, session.name, EventKind.AGENT_COMPACTED, "compacted its conversation")


def standing(session: Session) -> str:
    """The agent's role, task and open requests, from the files. The roster follows as it does for a new agent."""
    team, name = session.team, session.name
    parts = []
    if session.role is Role.SUBAGENT:
        parts.append(f"Your job:\n{runs.run_file(team, name).get().task}")
    if member := roster_file(team).get().member(name):
        parts += [member.role and f"Your role: {member.role}", member.prompt and f"Your first prompt:\n{member.prompt}"]
    if name == LEAD and (goal := info_file(team).get().task):
        parts.append(f"The team's goal:\n{goal}")
    if task := claiming.held_task(team, name):
        parts.append(f"You hold this task.\n{claiming.briefing(team, task)}")
    views = tasks.list_tasks(team, name) if session.role is not Role.SUBAGENT else []
    if unfinished := [v for v in views if v.task.status is not TaskState.COMPLETED and name in (LEAD, v.task.owner)]:
        parts.append("\n".join(["Open tasks:", *map(str, unfinished[:100])]))
    facts = list(filter(None, [*parts, *_open_plans(session)]))
    return "\n\n".join([_STANDING, *facts]) if facts else ""


def _open_plans(session: Session) -> list[str]:
    waiting: dict[str, str] = {}
    for message in inbox.history(session.team, limit=2000):
        kind = protocol.kind_of(message)
        if kind is Kind.PLAN_REQUEST and message.read and session.name in (message.to, message.sender):
            waiting[message.sender] = f"Still open: {protocol.in_words(message)}"
        elif kind is Kind.PLAN_RESPONSE:
            waiting.pop(message.to, None)
    return list(waiting.values())
