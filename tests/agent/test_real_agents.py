"""Real external agents, with the scripted model behind them. Opt in as docs/other-agents.md says."""

import json
import os
import socket

import pytest

from claws_tui.demo import api_validation
from claws_tui.state import transcript
from claws_tui.team.access import approvals
from claws_tui.team.tasks import task_queue
from tests.harness import git, use, wait_for

WANTED = os.environ.get("CLAWS_TEST_AGENTS", "").split(",")
# What each calls the tools of our MCP server, its tools to write and to run, and the input that names a file.
DIALECTS = {
    "claude": ("mcp__claws__", "Write", "Bash", "file_path"),
    "opencode": ("claws_", "write", "bash", "filePath"),
}


@pytest.fixture(params=DIALECTS)
def agent(request, home, monkeypatch):
    if request.param not in WANTED:
        pytest.skip(f"set CLAWS_TEST_AGENTS={request.param}")
    # Both try to reach their makers.
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this in a network namespace of its own."
    url = request.getfixturevalue("model").server.environment["ANTHROPIC_BASE_URL"]
    config = {"model": "anthropic/claude-sonnet-4-5", "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", json.dumps(config))
    # Their requests are their own affair, and have parts that ours do not.
    monkeypatch.setattr(api_validation, "objections", lambda body: iter(()))
    return request.param


@pytest.mark.timeout(600)
def test_a_real_agent_claims_a_task_writes_in_its_worktree_and_completes_it(claws, model, agent):
    team, (ours, write, run, file_key) = claws.team, DIALECTS[agent]
    steps = [
        use(f"{ours}TeamTaskClaim", task_id="1"),
        use(write, **{file_key: str(team.worktree("ann") / "cart.py")}, content="total = 0\n"),
        use(run, command="rm README.md", description="Denied"),
        use(run, command="touch asked && git add . && git commit -qm Cart", description="Commit"),
        use(f"{ours}TeamTaskComplete", task_id="1", summary="A cart"),
    ]
    waiting = list(steps)

    def answer(request):
        if f"{ours}TeamTaskClaim" not in request.tools or not waiting:
            return "Done."
        if waiting == steps:
            # Added in mid-turn, so that it is the agent that claims it and not the runtime.
            task_queue.create(team, "user", "Write the cart", "In cart.py")
        return waiting.pop(0)

    model.always("*", answer)
    claws.settings(permissions={"deny": ["Bash(rm *)"]})
    claws("spawn", "ann", "--model", f"agent/{agent}", "--isolation", "worktree", "--prompt", "Remember the plums.")
    (asked,) = wait_for(lambda: approvals.pending(team), "the commit being put to the user")
    assert (asked.agent, asked.tool) == ("ann", "Bash")
    approvals.approve(team, "user", asked.id)

    (notice,) = wait_for(lambda: claws.signals("lead", "idle_notification"))
    assert notice["completed_task_id"] == "1" and "A cart" in notice["summary"]
    assert git(claws.workspace, "show", "team/ann:cart.py") == "total = 0"
    assert (team.worktree("ann") / "README.md").exists() and "Bash(rm *)" in claws.log("ann")
    assert not (claws.workspace / "cart.py").exists() and claws.agent("ann").usage.cost_usd > 0

    claws("stop", "ann", "--wait")
    claws("resume")
    claws("send", "ann", "And now?")
    resumed = wait_for(lambda: next((r for r in model.requests if r.tools and "And now?" in r.everything), None))
    assert "Remember the plums." in transcript.text_of(resumed.body["messages"][0]["content"])
    assert "Your conversation so far" not in resumed.everything
    claws.wait_state("ann", "idle")
