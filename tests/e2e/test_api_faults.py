import contextlib
import json
import socket
import struct
import sys
import threading
import time
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from claws_tui.state import events
from tests.harness import PATIENCE, Answer, ApiError, use, wait_for


def test_passing_faults_are_retried_and_nothing_of_a_broken_reply_runs(claws, model):
    touch = use("Bash", command="touch ran")
    model.script(
        "lead",
        ApiError(429, "rate_limit_error", headers={"retry-after": "0.3"}),
        ApiError(529, "overloaded_error"),
        ApiError(500),
        Answer(["half", touch], fault="overloaded"),
        Answer(["half", touch], fault="dropped"),
        Answer(["half", touch], fault="early"),
        "Whole.",
    )
    claws("send", "lead", "go")
    claws.settle()

    requests = model.of("lead")
    assert len(requests) == 7 and all(request.body == requests[0].body for request in requests)
    assert requests[1].at - requests[0].at >= 0.3
    assert not (claws.workspace / "ran").exists()
    assert [entry["content"][-1]["text"] for entry in claws.transcript("lead") if entry["type"] == "assistant"] == [
        "Whole."
    ]


def test_a_rate_limit_is_shared_counted_down_and_interruptible(claws, model):
    model.script("alice", ApiError(429, "rate_limit_error", headers={"retry-after": "600"}))
    claws("spawn", "alice", "--prompt", "go")
    assert claws.wait_state("alice", "waiting").until > time.time() + 500
    claws("spawn", "bob", "--prompt", "go")
    assert claws.wait_state("bob", "waiting").reason == "rate limited"
    assert "rate limited; again in " in claws("status").stdout

    claws("interrupt", "alice")
    claws.wait_state("alice", "idle")
    assert len(model.requests) == 1

    claws("resume", env={"ANTHROPIC_API_KEY": "another-key"})
    assert all(
        "another-key" in str(request.headers) for request in (model.request("alice", 2), model.request("bob", 1))
    )


def test_a_bad_key_fails_at_once_and_resume_picks_up_the_new_one(claws, model):
    def by_key(request):
        return "Hello." if "good-key" in str(request.headers) else ApiError(401, "authentication_error", "invalid key")

    model.always("*", by_key)
    claws("spawn", "bob")
    claws("spawn", "alice", "--prompt", "go")
    assert "refused the key" in claws.wait_state("alice", "failed").reason
    assert len(model.requests) == 1
    assert claws.signals("lead", "idle_notification")[0]["idle_reason"] == "failed"
    assert any("claws resume" in each.text for each in claws.mail("user"))

    claws("resume", env={"ANTHROPIC_API_KEY": "good-key"})
    claws("send", "bob", "hi")
    claws.settle()
    assert (claws.agent("alice").state, claws.agent("bob").state) == ("idle", "idle")
    assert len(model.requests) == 3


def test_faults_that_waiting_cannot_cure_name_their_cause(claws, model):
    causes = {
        "spend limit": ApiError(429, "rate_limit_error", "No more", code="enforced_spend_limit_reached"),
        "no model 'claude-nope'": ApiError(404, "not_found_error", "model: claude-nope"),
    }
    claws("create", "shop", "--model", "claude-nope")
    for number, (cause, refusal) in enumerate(causes.items(), 1):
        model.script("lead", refusal)
        claws("send", "lead", "go")
        wait_for(lambda cause=cause: cause in (claws.agent("lead").reason or ""))
        assert len(model.requests) == number and claws.agent("lead").state == "failed"

    assert claws.json("status")["team"]["cost_usd"] == 0
    claws("resume", "--model", "opus")
    assert model.request("lead", 3).body["model"].startswith("claude-opus")


def test_a_repair_that_did_not_help_is_not_tried_again(claws, model):
    (claws.workspace / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(40))
    model.script("lead", use("Read", file_path="logo.png"))
    model.always("lead", ApiError(400, "invalid_request_error", "Could not process image"))
    claws("send", "lead", "look")
    claws.wait_state("lead", "failed")
    assert len(model.requests) == 3
    assert any(each.text.startswith("failed: ") for each in events.recent(claws.team))


def test_resume_picks_up_a_model_that_was_corrected_in_a_definition(claws, model):
    (definition := claws.workspace / ".claude/agents/alice.md").parent.mkdir(parents=True)
    definition.write_text("---\nmodel: claude-nope\n---\nHi")
    model.script("alice", ApiError(404, "not_found_error", "no such model"))
    claws("spawn", "alice", "--prompt", "go")
    claws.wait_state("alice", "failed")

    definition.write_text("---\nmodel: haiku\n---\nHi")
    claws("resume")
    assert model.request("alice", 2).body["model"].startswith("claude-haiku")


@pytest.mark.parametrize("trigger", ["filling", "too long", "asked"])
def test_compaction_rebuilds_the_agents_standing_from_the_files(claws, model, trigger):
    def summary(request):
        assert "replaced by a summary" in request.new_text
        return "I read the early secret and am half way."

    nearly_full = {"input_tokens": 190_000} if trigger == "filling" else {}
    first = [use("Bash", command="echo EARLY-OUTPUT")]
    if trigger == "asked":
        model.script("alice", lambda request: claws("compact", "alice") and first, summary)
    elif trigger == "too long":
        model.script(
            "alice", first, ApiError(400, "invalid_request_error", "prompt is too long: 9 tokens > 8"), summary
        )
    else:
        model.script("alice", Answer(first, usage=nearly_full), summary)
    model.script("alice", use("TeamTaskComplete", task_id="1"))
    claws("create", "shop", "--member", "alice", "--member", "bob")
    claws("task", "add", "Parser", "--description", "Parse the feed", "--owner", "alice")
    claws("spawn", "alice", "--role", "Parsers")

    after = model.heard("alice", "am half way")
    assert len(after.body["messages"]) == 1 and "EARLY-OUTPUT" not in after.everything
    assert all(fact in after.new_text for fact in ("Your role: Parsers", "Parse the feed", "- bob"))
    assert "You are alice" in after.system
    claws.settle()
    assert "EARLY-OUTPUT" in str(claws.transcript("alice"))
    assert claws.json("task", "list")[0]["status"] == "completed"


@pytest.mark.parametrize("declared", [True, False])
def test_a_goal_larger_than_the_context_is_cut_to_fit(claws, model, declared):
    def answer(request):
        too_long = ApiError(400, "exceed_context_size_error", "request exceeds the available context size")
        return too_long if len(request.everything) > 40_000 else "Understood."

    model.server.context_window = 10_000 if declared else 1_000_000
    model.always("lead", answer)
    assert "Understood." in claws("run", "-", input="start " + "word " * 100_000 + "finish").stdout
    assert "start" in model.of("lead")[-1].new_text and "finish" in model.of("lead")[-1].new_text


def test_the_scripted_server_drops_a_stream_whose_agent_has_already_hung_up(model, monkeypatch):
    errors, handled = [], threading.Event()
    monkeypatch.setattr(model.server, "handle_error", lambda *_: errors.append(sys.exception()))
    monkeypatch.setattr(model.server, "close_request", lambda connection: (connection.close(), handled.set()))
    hung_up = threading.Event()
    # A hold that never times out sends no ping, which would meet the hang-up first.
    model.script("lead", Answer(["half"], fault="dropped", hold=SimpleNamespace(wait=lambda _: hung_up.wait(PATIENCE))))
    body = {"model": "claude-sonnet-5-5", "max_tokens": 9, "messages": [{"role": "user", "content": "go"}]}
    with contextlib.closing(HTTPConnection(*model.server.server_address, timeout=PATIENCE)) as client:
        client.request("POST", "/v1/messages", json.dumps(body), {"x-claws-agent": "lead"})
        with client.getresponse() as stream:
            assert any(b"content_block_stop" in line for line in stream)
            # Closing now resets the connection.
            client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    hung_up.set()
    assert handled.wait(PATIENCE) and errors == []
