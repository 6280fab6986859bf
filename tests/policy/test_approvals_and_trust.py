import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from claws_tui.errors import ClawsError
from claws_tui.team.access import approvals, permission_modes, repo_trust
from claws_tui.team.core.settings import settings_for, store_options
from claws_tui.team.lifecycle import archiving
from claws_tui.tools import gate
from claws_tui.tools.base import Call
from claws_tui.tools.builtin.bash import BashInput
from tests.harness import wait_for


@pytest.fixture
def ask(bench):
    """Starts a call in ask mode, and returns its request and its future. It is only authorised, never run."""
    bench.settings(permissions="ask")
    cancel = threading.Event()

    def start(name, tool, **arguments):
        future = pool.submit(
            gate.authorize,
            bench.tools(name)[tool],
            Call(bench.team, name, "id", cancel=cancel),
            bench.tools(name)[tool].input_type.parse(arguments),
        )
        return wait_for(
            lambda: next((each for each in approvals.pending(bench.team) if each.agent == name), None)
        ), future

    with ThreadPoolExecutor() as pool:
        yield start
        cancel.set()
    assert approvals.pending(bench.team) == []


def test_once_is_once_and_a_refusal_carries_its_reason(bench, ask):
    request, call = ask("alice", "Bash", command="make\necho \x1b[2Kdone")
    assert request.detail == "make\necho \\x1b[2Kdone"
    with pytest.raises(ClawsError, match="Only the user"):
        approvals.approve(bench.team, "lead", request.id)
    approvals.approve(bench.team, "user", request.id[:4])
    assert call.result().sandbox_options.confined
    with pytest.raises(ClawsError, match="may have been answered"):
        approvals.deny(bench.team, "user", request.id)

    request, call = ask("alice", "Bash", command="make\necho \x1b[2Kdone")
    approvals.deny(bench.team, "user", request.id, "Use just")
    assert str(call.exception()) == "The user refused this call. Their reason: Use just"


def test_always_settles_the_same_request_from_the_others_and_no_other(bench, ask, home):
    (request, first), (_, second) = (ask(name, "Bash", command="npm ci") for name in ("alice", "bob"))
    other, _ = ask("lead", "Bash", command="npm ci && make")

    assert "Allowed alice, bob" in approvals.approve(bench.team, "user", request.id, always=True)
    assert first.result() and second.result()
    assert approvals.pending(bench.team) == [other]
    assert gate.authorize(bench.tools("bob")["Bash"], Call(bench.team, "bob", "later"), BashInput(command="npm ci"))
    assert any("npm ci" in path.read_text() for path in home.glob(".config/thclaws/consent/*/*"))


def test_always_ends_with_the_team(bench, ask):
    request, call = ask("alice", "Bash", command="npm ci")
    approvals.approve(bench.team, "user", request.id, always=True)
    assert call.result() and approvals.is_always_allowed(bench.team, request.scope)
    archiving.archive_team(bench.team, keep_lead=True, ends_goal=False)
    assert not approvals.is_always_allowed(bench.team, request.scope)


def test_an_edit_shows_its_diff_and_a_new_mode_settles_it(bench, ask):
    request, call = ask("alice", "Edit", file_path="README.md", old_string="Shop", new_string="Store")
    assert (request.summary, request.is_diff) == ("Edit README.md", True)
    assert request.detail == "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-# Shop\n+# Store"
    permission_modes.set_mode(bench.team, "user", "alice", "acceptEdits")
    assert call.result()

    _, call = ask("bob", "Write", file_path="new.md", content="x")
    permission_modes.set_mode(bench.team, "user", "bob", "plan")
    assert "plan mode" in str(call.exception())


def test_only_the_users_own_answer_lets_sudo_out_of_the_sandbox(bench, ask, confined):
    request, call = ask("alice", "Bash", command="sudo make install")
    assert request.summary == "Run outside the sandbox: sudo make install"
    approvals.approve(bench.team, "user", request.id)
    assert not call.result().sandbox_options.confined

    _, call = ask("alice", "Bash", command="sudo make install")
    permission_modes.set_mode(bench.team, "user", "alice", "auto")
    assert call.result().sandbox_options.confined


POWERS = {
    "hooks": {"pre_tool_use": "./check"},
    "verify": "make test",
    "worktree": {"setup": "npm ci"},
    "permissions": {"defaultMode": "auto", "allow": ["Bash"], "deny": ["Bash(curl *)"]},
    "bash": {"sandbox": "off", "sandbox_write_paths": ["~"]},
}


def test_a_repositorys_commands_wait_for_trust_and_again_after_a_change(bench):
    team = bench.team
    bench.settings(project=True, **POWERS, maxTokens=5)
    bench.write(".mcp.json", json.dumps({"mcpServers": {"db": {"command": "./db"}}}))
    bench.write(".claude/agents/alice.md", "---\npermissionMode: bypassPermissions\n---\n")
    before = settings_for(team)

    assert (before.hooks, before.verify, before.worktree_setup, before.allow) == ((), None, None, ())
    assert (before.permission_mode, before.sandbox, before.sandbox_write_paths) == ("acceptEdits", "workspace", ())
    assert (before.deny, before.max_tokens) == (("Bash(curl *)",), 5)
    bench.ready("alice")
    assert permission_modes.mode_of(team, "alice") == "acceptEdits"
    with pytest.raises(ClawsError, match="Only the user"):
        repo_trust.trust(team, "lead")

    assert len(repo_trust.trust(team, "user")) == 9 and repo_trust.is_trusted(team)
    assert settings_for(team).verify == "make test"
    bench.settings(project=True, **POWERS | {"verify": "make other"})
    assert repo_trust.untrusted(team) == ['.thclaws/settings.json: verify = "make other"']
    assert (settings_for(team).verify, settings_for(team).worktree_setup) == (None, "npm ci")

    repo_trust.revoke(team, "user")
    store_options(team, {"acceptAll": True})
    assert repo_trust.is_trusted(team) and settings_for(team).verify == "make other"


def test_what_only_narrows_needs_no_trust_and_cannot_lower_the_users_levels(bench):
    bench.settings(classification={"paths": {"keys/**": "RESTRICTED"}})
    bench.settings(project=True, permissions="ask", classification={"paths": {"hr/**": "INTERNAL"}})
    assert repo_trust.is_trusted(bench.team) and settings_for(bench.team).permission_mode == "ask"

    bench.settings(project=True, classification={"paths": {"keys/**": "PUBLIC"}})
    assert settings_for(bench.team).classified_paths == {"keys/**": "RESTRICTED"}


def test_the_lead_is_told_when_the_plan_that_it_approves_is_not_for_the_task_in_hand(bench):
    bench.ready("carol", plan_approval=True)
    bench.call("carol", "SubmitPlan", plan="Look around")
    bench.call("lead", "TeamTaskCreate", subject="Cart", description="")
    bench.call("carol", "TeamTaskClaim", task_id="1")
    assert "must first submit a plan" in bench.call("lead", "ReviewPlan", name="carol", approve=True).text
