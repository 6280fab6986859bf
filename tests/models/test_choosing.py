"""Naming a model, listing those that can be used, and what happens when one is out or too small."""

import asyncio
import json

import pytest

from claws_tui.agent.lifecycle import prompt_hook
from claws_tui.config.models import cost_of, listed_context_window
from claws_tui.config.providers import BUILT_IN
from claws_tui.config.settings import Settings
from claws_tui.errors import ClawsError
from claws_tui.state import events
from claws_tui.team.access import repo_trust
from claws_tui.team.core import credentials
from claws_tui.team.core.settings import allowed_model, settings_for
from tests.harness import NOWHERE, ApiError, Claws, use
from tests.models.alice import Alice
from tests.peers.folders import put

OVERLOADED = ApiError(529, "overloaded_error")


@pytest.fixture
def alice(team, model):
    return Alice(team)


@pytest.fixture
def settings(workspace):
    return Claws(workspace).settings


@pytest.mark.parametrize(
    ("written", "provider", "name"),
    [
        ("OpenAI: gpt-5.5", "openai", "gpt-5.5"),
        ("ollama:qwen3:8b", "ollama", "qwen3:8b"),
        ("openrouter:~anthropic/claude-sonnet-latest", "openrouter", "~anthropic/claude-sonnet-latest"),
        ("qwen3:8b", "anthropic", "qwen3:8b"),
        ("us.anthropic.claude-x-v1:0", "anthropic", "us.anthropic.claude-x-v1:0"),
        ("bedrock:claude-x", "bedrock", "global.anthropic.claude-x"),
    ],
)
def test_only_a_known_provider_is_a_prefix(written, provider, name):
    settings = Settings()
    found, rest = settings.split_model(settings.model_id(allowed_model(settings, written)))
    assert (found.name, rest) == (provider, name)


def test_fable_is_an_alias_and_each_suggested_model_has_a_price_and_a_window():
    assert Settings().model_id(allowed_model(Settings(), "Fable")).startswith("claude-fable-")
    suggested = [f"{each.name}:{each.suggested_model}" for each in BUILT_IN.values() if each.suggested_model]
    assert all(cost_of(model, {}, 1000) and listed_context_window(model) for model in ["vertex:fable", *suggested])


@pytest.mark.parametrize(
    ("host", "url"),
    [("box", "http://box:11434/v1"), (":99", "http://127.0.0.1:99/v1"), ("https://box/v1/", "https://box/v1")],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.delenv("OLLAMA_BASE_URL")
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert BUILT_IN["ollama"].url == url


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"api": "chat"}, "needs both"),
        ({"api": "soap", "baseUrl": NOWHERE}, "one of chat, responses, messages"),
        ({"api": "chat", "baseUrl": "box:8080"}, "must be an address"),
        ({"api": "chat", "baseUrl": NOWHERE, "apiKeyEnv": "sk-a-real-key"}, "and not the key"),
    ],
    ids=["missing", "api", "address", "key"],
)
def test_a_mistake_in_providers_is_named(team, settings, entry, problem):
    settings(providers={"local": entry})
    with pytest.raises(ClawsError, match=problem):
        settings_for(team)


def test_a_projects_providers_wait_for_trust(team, ask):
    entry = {"api": "chat", "baseUrl": NOWHERE, "apiKeyEnv": "HOME_KEY", "contextWindow": 32768}
    put(team.workspace / ".thclaws/settings.json", json.dumps({"providers": {"theirs": entry}}))
    assert not settings_for(team).providers
    (line,) = repo_trust.untrusted(team, {})
    assert NOWHERE in line and "HOME_KEY" in line and "32768" in line
    assert list(settings_for(team, {"acceptAll": True}).providers) == ["theirs"]


def test_models_are_listed_and_a_wrong_name_is_caught(alice, serve, ask):
    for provider in ("gemini", "chat", "ollama"):
        serve(provider)
    listed = {each["provider"]: each for each in ask("models")}
    names = {provider: [model["name"] for model in each["models"]] for provider, each in listed.items()}
    assert names["anthropic"] == ["sonnet", "opus", "haiku", "fable"] and names["gemini"] == ["gemini:gemini-3.8-flash"]
    assert listed["chat"]["models"] == [
        {"name": "chat:coder", "context_window": 200_000, "input_usd": 1, "output_usd": 2}
    ]
    assert listed["openai"]["problem"] == "OPENAI_API_KEY is not set"

    for wrong, advice in (
        ("gemini:gemini-3.8-flsh", "mean 'gemini:gemini-3.8-flash'"),
        ("ollama:phi", "ollama pull phi"),
    ):
        with pytest.raises(ClawsError, match=advice):
            alice.use(wrong)
    assert "It has: coder." in ask("spawn", "bob", "--model", "chat:nothing", fails=True)


def test_another_vendor_is_offered_when_only_its_key_is_set(alice, serve, monkeypatch, workspace):
    serve("openai")
    assert credentials.vendor_to_offer() is None
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    offer = credentials.vendor_to_offer()
    assert offer.key_variable == "OPENAI_API_KEY" and f"--model {offer.model}" in alice().detail
    assert f"--model {offer.model}" in Claws(workspace)("doctor", status=1).stdout
    assert credentials.missing_credentials(Settings(), offer.model) is None
    assert "GEMINI_API_KEY" in credentials.missing_credentials(Settings(), "gemini:any")


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_a_server_of_ones_own_gets_nobody_elses_key(alice, model, serve, settings, monkeypatch, api):
    server = serve(api).server
    server.key = None
    settings(providers={"local": {"api": api, "baseUrl": f"http://127.0.0.1:{server.server_port}/v1"}})
    put(alice.team.workspace / ".claude/agents/alice.md", "---\napiKeyEnv: ALICE_KEY\n---\nHi")
    for name in ("ALICE_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "private")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: private")
    alice.use("local:coder")
    alice.answer()
    assert "private" not in str(model.request("alice", 1).headers)


def test_a_window_too_small_for_the_prompt_is_reported_before_anything_is_sent(alice, model, serve):
    ollama = serve("ollama")
    ollama.server.window = 4096
    alice.use(ollama.model)
    detail = alice().detail
    assert "is 4096 tokens" in detail and "OLLAMA_CONTEXT_LENGTH" in detail and not model.requests

    ollama.server.window = 16_000
    alice.answer("start " + "word " * 30_000 + "finish")
    assert "Compacted" in alice.pane and "finish" in model.requests[-1].new_text


def test_an_account_that_may_not_have_summaries_goes_without(alice, model, serve):
    openai = serve("openai")
    alice.use(openai.model)
    said = "Your organization must be verified to generate reasoning summaries."
    model.script("alice", ApiError(400, "invalid_request_error", said, code="unsupported_value"), use("TeamStatus"))
    alice.answer()
    assert ["summary" in body.get("reasoning", {}) for body in openai.server.sent] == [True, False, False]


@pytest.mark.parametrize(
    ("outage", "tries"), [(OVERLOADED, 3), (ApiError(429, "rate_limit_error", headers={"retry-after": "900"}), 1)]
)
def test_the_fallback_takes_over_in_an_outage_and_says_so(alice, model, serve, settings, outage, tries):
    settings(fallbackModel=serve("gemini").model)
    model.always("alice", lambda request: outage if "claude" in request.body["model"] else "From the spare.")
    assert alice.answer() == "From the spare." and len(model.requests) == tries + 1
    assert "falls back to gemini:gemini-3.8-flash, because claude-" in alice.pane
    assert any("falls back to gemini" in event.text for event in events.recent(alice.team))


def test_a_fallback_that_fails_too_does_not_end_the_wait(alice, model, settings):
    settings(fallbackModel="openai:gpt-5.5")
    model.script("alice", *[OVERLOADED] * 5, "Back.")
    assert alice.answer() == "Back." and "failed too: No key for openai" in alice.pane


def test_the_agents_own_model_is_tried_again_at_a_later_turn(claws, model, monkeypatch):
    monkeypatch.setenv("CLAWS_FALLBACK_SECONDS", "0")
    claws.settings(fallbackModel="haiku")
    model.script("lead", *[OVERLOADED] * 3, use("Read", file_path="README.md"))
    for _ in range(2):
        claws("send", "lead", "Go")
        claws.settle()
    assert ["haiku" in each.body["model"] for each in model.requests] == [False] * 3 + [True] * 2 + [False]


def test_a_prompt_hook_asks_its_agents_provider(alice, model, serve):
    alice.use(serve("openai").model)
    model.script("alice/hook", '{"ok": true}')
    question = {"prompt": "Is it fine?", "model": None, "input": {}}
    assert asyncio.run(prompt_hook.ask(alice.team, "alice", question)) == '{"ok": true}'
    assert model.request("alice/hook", 1).body["model"] == "gpt-6.2-sol"
