"""What every adapter must do. Each test runs the agent's own loop, in this process, against each API's stand-in."""

import asyncio
import base64
import ssl
import threading

import pytest

from claws_tui.models.http import trust_store
from claws_tui.state import agents
from tests.harness import PATIENCE, Answer, ApiError, ToolUse, use
from tests.models.alice import Alice

PROVIDERS = ["anthropic", "messages", "openai", "responses", "gemini", "openrouter", "ollama", "chat"]
READ = use("Read", file_path="README.md")


@pytest.fixture(params=PROVIDERS)
def vendor(request, serve):
    return serve(request.param)


@pytest.fixture
def alice(team, vendor):
    alice = Alice(team)
    alice.use(vendor.model)
    return alice


def test_parallel_calls_run_and_their_reasoning_goes_back_after_a_restart(alice, vendor, model):
    calls = [READ, use("Read", file_path="missing.txt"), use("Glob", pattern="*.md")]
    model.script("alice", Answer(["Looking.", *calls], thought="The readme first."), READ, "It is a shop, naïve 店.")
    assert alice.answer() == "It is a shop, naïve 店."
    assert alice.answer("Thanks") == "ok"

    first, second, _, last = model.of("alice")
    assert vendor.model.endswith(first.body["model"]) and "You are alice" in first.system and "Read" in first.tools
    assert ["# Shop" in second.results[0], "missing.txt" in second.results[1], "README.md" in second.results[2]] == [
        True
    ] * 3
    assert "The readme first." in alice.pane and "Looking." in alice.pane
    assert "It is a shop, naïve 店." in last.everything


def test_words_show_as_they_come_and_an_interrupted_reply_is_charged(alice, model):
    hold = threading.Event()
    model.script("alice", Answer(["So far so good."], hold=hold, thought="Hmm. " * 600))

    async def interrupt():
        turn = asyncio.create_task(alice.turn("Go"))
        async with asyncio.timeout(PATIENCE):
            while not (turn.done() or (alice.team.log("alice").exists() and "so good." in alice.pane)):
                await asyncio.sleep(0.01)
        turn.cancel()
        await asyncio.wait([turn])
        return turn.cancelled()

    try:
        assert asyncio.run(interrupt())
    finally:
        hold.set()
    assert alice.usage.input_tokens > 500 and alice.usage.output_tokens >= 1000


def test_an_image_in_a_result_reaches_the_model(alice, model, workspace):
    (workspace / "logo.png").write_bytes(data := b"\x89PNG\r\n\x1a\n" + bytes(40))
    model.script("alice", use("Read", file_path="logo.png"))
    alice.answer()
    assert base64.b64encode(data).decode() in model.request("alice", 2).everything


def test_passing_faults_are_retried_once_each_and_nothing_of_a_broken_reply_runs(alice, model):
    broken = [Answer(["half", READ], fault=fault) for fault in ("overloaded", "dropped", "early")]
    limited = ApiError(429, "rate_limit_error", headers={"retry-after": "0.3"})
    model.script("alice", limited, ApiError(503), *broken, "Whole.")
    assert alice.answer() == "Whole."
    requests = model.of("alice")
    assert len(requests) == 6 and all(request.body == requests[0].body for request in requests)
    assert requests[1].at - requests[0].at >= 0.3 and alice.pane.count("trying again") == 5


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (ApiError(401, "authentication_error"), "refused the key"),
        (ApiError(404, "not_found_error"), "has no model"),
        (ApiError(402, "billing_error"), "spend limit"),
        (ApiError(500, headers={"x-should-retry": "false"}), "will not help"),
    ],
    ids=["key", "model", "money", "no-retry"],
)
def test_a_fault_that_waiting_cannot_cure_fails_at_once(alice, model, error, cause):
    model.script("alice", error)
    result = alice()
    assert result.reason == "failed" and cause in result.detail and len(model.requests) == 1


def test_a_key_that_the_server_quotes_is_not_passed_on(alice, model, vendor):
    def quote(request):
        return ApiError(401, message=request.headers.get("x-goog-api-key") or request.headers["authorization"][7:])

    model.script("alice", quote)
    detail = alice().detail
    assert "-secret" not in detail and "scripted-key" not in detail
    assert ("[redacted]" in detail) == (vendor.provider != "ollama")


def test_a_call_that_was_cut_off_does_not_run(alice, model, workspace):
    model.script("alice", Answer([use("Write", file_path="cut.txt", content="x")], "max_tokens"))
    alice.answer()
    assert "cut off" in model.request("alice", 2).results[0] and not (workspace / "cut.txt").exists()


def test_a_call_whose_input_is_not_json_does_not_run(alice, model, vendor):
    if vendor.provider == "gemini":
        pytest.skip("Gemini sends a call's input as an object")
    model.script("alice", ToolUse("Write", '{"file_path": '))
    alice.answer()
    assert "not a valid JSON object" in model.request("alice", 2).results[0]


def test_a_refused_turn_is_not_sent_again(alice, model):
    model.script("alice", "Noted.", READ, Answer(["I will"], "refusal"))
    alice.answer("EARLIER")
    assert "declined" in alice("FORBIDDEN").detail
    alice.answer("Something else")
    sent = model.request("alice", 4).everything
    assert "EARLIER" in sent and not any(word in sent for word in ("FORBIDDEN", "# Shop", "I will"))


@pytest.mark.parametrize("trigger", ["filling", "too long"])
def test_compaction(alice, model, trigger):
    if trigger == "filling":
        model.script("alice", Answer([READ], usage={"input_tokens": 990_000}))
    else:
        too_long = "This model's maximum context length is 8 tokens. The input token count exceeds the maximum."
        model.script("alice", READ, ApiError(400, "invalid_request_error", too_long, code="context_length_exceeded"))
    model.script("alice", "THE SUMMARY", "Done.")
    assert alice.answer() == "Done."
    (only,) = model.of("alice")[-1].body["messages"]
    assert "THE SUMMARY" in str(only)


def test_tokens_are_counted_and_priced(alice, model, vendor):
    model.script(
        "alice", Answer(["Hi."], usage={"input_tokens": 700, "cache_read_input_tokens": 300, "output_tokens": 40})
    )
    alice.answer()
    assert (alice.usage.input_tokens, alice.usage.cache_read_tokens, alice.usage.output_tokens) == (700, 300, 40)
    known = {"ollama": 0, "openrouter": 0.0125, "chat": 0.00108, "responses": 0.00108, "messages": 0.00108}
    if vendor.provider in known:
        assert alice.usage.cost_usd == known[vendor.provider]
    else:
        assert 0.0001 < alice.usage.cost_usd < 0.01


@pytest.mark.parametrize("level", ["off", "high", "max"])
def test_every_effort_is_a_valid_request(alice, team, level):
    agents.profile_file(team, "alice").update(thinking=level)
    assert alice.answer() == "ok"


def test_only_a_provider_with_a_search_offers_it(alice, model, vendor):
    alice.answer()
    assert ("WebSearch" in model.request("alice", 1).tools) == (vendor.provider == "anthropic")


def test_one_conversation_passes_through_every_provider(team, model, serve):
    alice = Alice(team)
    for provider in [*PROVIDERS, "anthropic"]:
        alice.use(serve(provider).model)
        model.script("alice", [f"Reading on {provider}.", READ, READ], f"Done on {provider}.")
        alice.answer()
    last = model.of("alice")[-1]
    assert all(f"Reading on {provider}." in last.everything for provider in PROVIDERS)
    assert last.everything.count('"tool_result"') == 2 * (len(PROVIDERS) + 1)


@pytest.mark.parametrize("vendor", ["gemini"], indirect=True)
def test_googles_sdk_loads_no_certificates_of_its_own(alice, monkeypatch):
    trust_store()
    loads = []
    for name in ("load_verify_locations", "load_default_certs"):
        monkeypatch.setattr(ssl.SSLContext, name, lambda *given, **named: loads.append((given, named)))
    assert alice.answer() == "ok" and loads == []
