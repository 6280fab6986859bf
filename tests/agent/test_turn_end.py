"""What a teammate's turn costs, and what the lead hears of it, with no process and no model."""

import asyncio
import threading

import pytest

from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.driver import TurnResult
from claws_tui.agent.core.output_log import OutputLog
from claws_tui.agent.drivers.native.retry import RetryingClient
from claws_tui.agent.lifecycle import turn_end
from claws_tui.models.adapter import ModelRequest
from claws_tui.state import agents, control_messages, inbox, usage
from claws_tui.state.control_messages import TurnEnd
from claws_tui.state.transcript_entries import (
    AssistantEntry,
    Facts,
    ToolResultEntry,
    UserEntry,
)
from claws_tui.team.core import supervision
from claws_tui.team.tasks import claiming, task_queue
from claws_tui.team.workflows import completion
from claws_tui.tools import registry
from claws_tui.tools.base import Call


@pytest.fixture
def alice(team):
    return AgentContext(team, "alice", OutputLog(team.log("alice")))


def play(session, steps):
    """Steps are `from:NAME`, `to:NAME`, `work`, `say`, or the reason for which the turn ends."""
    record = session.conversation.record
    for number, step in enumerate(steps.split()):
        verb, _, name = step.partition(":")
        if verb == "from":
            record(UserEntry([{"type": "text", "text": "mail"}], wakes=True, senders=[name]))
        elif verb in ("to", "work"):
            call = {"type": "tool_use", "id": str(number), "name": "SendMessage" if name else "Bash", "input": {}}
            record(AssistantEntry(content=[call]))
            record(ToolResultEntry(id=str(number), content="ok", facts=Facts(sent={name: "gist"} if name else {})))
        elif verb == "say":
            record(AssistantEntry(content=[{"type": "text", "text": "The findings."}], stop_reason="end_turn"))
        else:
            turn_end.report_turn_end(session, TurnResult(TurnEnd(verb)))


@pytest.mark.parametrize(
    ("steps", "wakes"),
    [
        ("from:lead failed from:user say", True),
        ("from:lead to:lead work say", True),
        ("from:lead to:bob available from:bob say", True),
        ("from:lead work to:lead say", False),
        ("from:lead to:bob available from:bob say available from:bob say", False),
        ("from:bob say", False),
    ],
)
def test_a_printed_answer_wakes_the_lead_only_if_it_is_waiting_for_one(alice, steps, wakes):
    play(alice, f"{steps} available")
    notice = inbox.unread(alice.team, "lead")[-1]
    assert control_messages.wakes_agent(notice) == wakes
    assert not wakes or "The findings." in notice.text


@pytest.mark.parametrize(("steps", "reminded"), [("to:bob work say", True), ("work to:bob say", False)])
def test_only_a_message_with_no_work_after_it_is_a_reason_to_wait(alice, steps, reminded):
    supervision.want_running(alice.team, "bob")
    task = claiming.claim(alice.team, "alice", task_queue.create(alice.team, "user", "Parser").id)
    alice.tell("Yours.", wakes=True, claim=claiming.claim_key(alice.team, task))
    play(alice, steps)
    assert (turn_end.reminder_after_turn(alice, TurnResult(TurnEnd.AVAILABLE), threading.Event()) is None) == reminded


def test_a_reply_with_no_usage_is_not_free(alice):
    class Client:
        async def stream(self, request, reply, on_event):
            reply.add({"type": "content_block_start", "content_block": {"type": "text", "text": "Hello."}})
            reply.add({"type": "message_delta", "delta": {"stop_reason": "end_turn"}})

    request = ModelRequest("claude-sonnet-5-5", "Be brief.", (), [{"role": "user", "content": "word " * 600}], 100)
    asyncio.run(RetryingClient(alice, Client()).ask(lambda: request))
    total = usage.totals_file(alice.team).get()
    assert total.input_tokens > 600 and total.output_tokens and total.cost_usd > 0


@pytest.mark.parametrize(("halted", "wakes"), [("failed", False), ("interrupted", False), ("blocked", True)])
def test_losing_its_task_does_not_restart_one_that_failed_or_was_interrupted(team, halted, wakes):
    claiming.claim(team, "alice", task_queue.create(team, "lead", "Orders", "List them").id)
    agents.activity_file(team, "alice").update(halted=halted)
    task_queue.update(team, "user", "1", release=True)
    assert list(map(control_messages.wakes_agent, inbox.unread(team, "alice"))) == [wakes]


def test_a_claimant_is_told_but_not_woken_when_the_user_completes_its_task(team):
    claiming.claim(team, "alice", task_queue.create(team, "lead", "Orders", "List them").id)
    completion.complete(team, "user", "1", None)
    (note,) = inbox.unread(team, "alice")
    assert "Stop working on it" in control_messages.in_words(note) and not control_messages.wakes_agent(note)


def test_a_summary_is_kept_apart_from_what_claws_adds_to_it(team):
    claiming.claim(team, "alice", task_queue.create(team, "lead", "Orders", "List them").id)
    tool = next(tool for tool in registry.BUILT_IN if tool.name == "TeamTaskComplete")
    done = tool.run(Call(team, "alice", "id"), tool.input_type.parse({"task_id": "1", "summary": "See orders.py"}))
    summary, notes = done.facts.completed["1"].splitlines()
    assert summary == "See orders.py" and "It made no changes." in notes
