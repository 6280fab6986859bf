"""The rules of spawning and control. The team is paused, so that the runs stay live without calling a model."""

import json

import pytest

from claws_tui.agent.core.output_log import OutputLog
from claws_tui.config.names import shown_name
from claws_tui.errors import ClawsError
from claws_tui.state import agents, atomic_io, inbox, subagent_runs, transcript
from claws_tui.team.core import supervision
from claws_tui.team.core.settings import store_options
from claws_tui.team.lifecycle import pausing
from claws_tui.team.subagents import control, reports, spawning, transcript_excerpt
from claws_tui.team.subagents.spawning import SpawnRequest
from claws_tui.tools import registry
from claws_tui.tools.base import Call

TOOLS = ("Read", "Grep", "Bash", "SendMessage", "SubagentSpawn")


@pytest.fixture
def held(team):
    pausing.pause(team, "user")
    agents.activity_file(team, "alice").update(tools=TOOLS)
    return team


def define(team, name, front_matter):
    (folder := team.workspace / ".thclaws/agents").mkdir(exist_ok=True)
    (folder / f"{name}.md").write_text(f"---\n{front_matter}\n---\nInstructions.")


def refusal(team, actor, **request):
    with pytest.raises(ClawsError) as caught:
        spawning.spawn(team, actor, SpawnRequest("job", **request))
    return str(caught.value)


def test_each_limit_refuses(held):
    define(held, "scout", "description: Looks")
    store_options(held, {"subagents": {"maxChildrenPerAgent": 2}})
    for name in ("Caps", "9lives", "last", "all", "a" * 65, ""):
        assert "not a valid task_name" in refusal(held, "alice", task_name=name)
    assert "allowAgents" in refusal(held, "alice", agent="scout")
    assert "0 for none" in refusal(held, "alice", timeout_seconds=-4)
    child = spawning.spawn(held, "alice", SpawnRequest("job", task_name="scan"))
    assert "already has the task_name" in refusal(held, "alice", task_name="scan")
    assert "maxSpawnDepth" in refusal(held, child.name)
    spawning.spawn(held, "alice", SpawnRequest("job"))
    assert "maxChildrenPerAgent" in refusal(held, "alice")

    store_options(held, {"subagents": {"requireAgentId": True, "allowAgents": ["*"]}})
    assert "requireAgentId" in refusal(held, "bob")
    assert spawning.spawn(held, "bob", SpawnRequest("job", agent="scout")).key.startswith("agent:scout:subagent:")
    define(held, "builder", "isolation: worktree")
    store_options(held, {"subagents": {"allowAgents": ["BUILDER"]}})
    builder = spawning.spawn(held, "bob", SpawnRequest("job", agent="Builder"))
    assert builder.key.startswith("agent:builder:") and "works in its parent's folder" in builder.warning


def test_choices_come_from_the_call_the_definition_the_settings_then_the_parent(held):
    def chosen(**request):
        run = spawning.spawn(held, "alice", SpawnRequest("job", **request))
        profile = agents.profile_file(held, run.name).get()
        return profile.model, profile.thinking, run.timeout_seconds

    define(held, "scout", "model: haiku\nsubagents:\n  thinking: low\n  runTimeoutSeconds: 20")
    agents.profile_file(held, "alice").update(model="claude-opus-4-5", thinking="max")
    assert chosen() == ("claude-opus-4-5", "max", 0)
    store_options(
        held, {"subagents": {"model": "opus", "thinking": "high", "runTimeoutSeconds": 30, "allowAgents": ["scout"]}}
    )
    assert chosen() == ("opus", "high", 30)
    assert chosen(agent="scout") == ("haiku", "low", 20)
    assert chosen(agent="scout", model="sonnet", thinking="off", timeout_seconds=0) == ("sonnet", "off", 0)
    # ANTHROPIC_BASE_URL is set, so a name that the user wrote may be that server's. One that a model made up is not.
    store_options(held, {"subagents": {"model": "qwen-small"}})
    assert chosen(model="made-up")[0] == "qwen-small"


def test_a_child_has_no_tool_that_its_parent_lacks_and_deny_wins(held):
    store_options(held, {"subagents": {"tools": {"allow": ["Read", "Grep", "Write", "SendMessage"], "deny": ["Grep"]}}})
    run = spawning.spawn(held, "alice", SpawnRequest("job"))
    store_options(held, {"subagents": {"maxSpawnDepth": 5}})
    assert [tool.name for tool in registry.tools_for(held, run.name, registry.definition_of(held, run.name))] == [
        "Read"
    ]


def test_targets(held):
    first, second = (
        spawning.spawn(held, "alice", SpawnRequest("job", task_name=name)) for name in ("scan_a", "scan_b")
    )
    other = spawning.spawn(held, "user", SpawnRequest("job"))
    for target in ("2", second.id, second.key, "scan_b", "last", second.key[:-5]):
        assert [run.id for run in control.find_runs(held, "alice", target)] == [second.id]
    assert [run.id for run in control.find_runs(held, "alice", "all")] == [first.id, second.id]
    with pytest.raises(ClawsError, match=r"more than one.*scan_a.*scan_b"):
        control.find_runs(held, "alice", "scan")
    with pytest.raises(ClawsError, match="matches no sub-agent"):
        control.kill(held, "alice", other.id)
    subagent_runs.run_file(held, first.name).update(may_spawn=True)
    resting = spawning.spawn(held, first.name, SpawnRequest("job", session=True, fork=False))
    reports.finish(held, resting.name, subagent_runs.RunOutcome.SUCCESS, "An answer")
    control.kill(held, "alice", "all")
    assert not subagent_runs.run_file(held, resting.name).get().takes_messages
    assert [run.id for run in subagent_runs.listed_runs(held) if run.live] == [other.id]


def test_history_is_bounded_and_clean(team):
    words = (
        "<thinking>hidden</thinking>Found it<|im_end|> <tool_call>{}</tool_call> sk-ant-api03-abcdefghijklmnopqrst "
        "password=hunter2222 Bearer abcdefghijklmnop https://me:s3cretpass@example.com"
    )
    content = [{"type": "thinking", "thinking": "private"}, {"type": "text", "text": words}]
    lines = [transcript.line("assistant", content=[{"type": "text", "text": "x " * 5000}])] * 300
    lines += [transcript.line("tool_result", content="tool output"), transcript.line("assistant", content=content)]
    atomic_io.append_lines(team.agent("sub.1") / "transcript.jsonl", b"".join(lines))

    assert transcript_excerpt.history(team, "sub.1", 1) == (
        "assistant: Found it  [redacted] password=[redacted] Bearer [redacted] https://me:[redacted]@example.com"
    )
    assert (
        len(everything := transcript_excerpt.history(team, "sub.1", 10_000)) < 41_000
        and "tool output" not in everything
    )
    assert "tool output" in json.dumps(transcript_excerpt.history(team, "sub.1", 2, include_tools=True))


def test_the_list_of_agents_gives_the_model_that_each_would_run_on(held):
    define(held, "heir", "model: inherit")
    define(held, "lost", "model: agent/nobody")
    store_options(held, {"model": "haiku", "subagents": {"allowAgents": ["*"]}})
    tool = next(tool for tool in registry.BUILT_IN if tool.name == "Subagents")
    listed = tool.run(Call(held, "alice", "id"), tool.input_type.parse({"action": "agents"}))
    assert "heir (haiku)" in listed and "lost (cannot start: " in listed


def test_a_report_names_its_sender_once_in_the_parents_log(held):
    supervision.want_running(held, "alice")
    run = spawning.spawn(held, "alice", SpawnRequest("job"))
    reports.finish(held, run.name, subagent_runs.RunOutcome.SUCCESS, "An answer")
    (report,) = inbox.unread(held, "alice")
    OutputLog(held.log("alice")).mail(report)
    logged = held.log("alice").read_text()
    assert "An answer" in logged and f"{shown_name(run.name)}:" not in logged
