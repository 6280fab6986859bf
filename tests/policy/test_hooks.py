import http.server
import json
import sys
import threading

import pytest

from claws_tui.errors import ClawsError
from claws_tui.shell import sandbox
from claws_tui.shell.hooks import HookEvent
from claws_tui.state import inbox, transcript
from claws_tui.team import hooks
from claws_tui.team.access import repo_trust
from claws_tui.team.core.settings import check_options
from claws_tui.team.tasks import claiming, task_queue
from tests.harness import require


def hook(command, matcher=None, **more):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]


def answering(**specific):
    return f"echo '{json.dumps({'hookSpecificOutput': specific})}'"


def test_a_tool_hook_gets_the_call_and_blocks_it_with_exit_2(bench):
    bench.settings(hooks={"PreToolUse": hook("cat > seen.json; echo 'Not there' >&2; exit 2", "Edit|Write")})

    assert not bench.call("alice", "Read", file_path="README.md").is_error
    assert bench.call("alice", "Write", file_path="a", content="x").text.endswith("blocked this call: Not there")
    assert not (bench.workspace / "a").exists()
    assert json.loads((bench.workspace / "seen.json").read_text()) == {
        "hook_event_name": "PreToolUse",
        "team_name": "shop",
        "teammate_name": "alice",
        "session_id": hooks.session_id(bench.team, "alice"),
        "transcript_path": str(transcript.path_of(bench.team, "alice")),
        "permission_mode": "acceptEdits",
        "cwd": str(bench.workspace),
        "tool_name": "Write",
        "tool_input": {"file_path": str(bench.workspace / "a"), "content": "x"},
        "tool_use_id": "id",
    }


def test_a_file_that_a_hook_formats_is_still_the_agents_to_commit(bench):
    bench.settings(hooks={"PostToolUse": hook("echo tidy > a.txt", "Write")})
    task = claiming.claim(bench.team, "alice", task_queue.create(bench.team, "lead", "Do it").id)
    bench.call("alice", "Write", file_path="a.txt", content="untidy")
    assert "Committed in the shared tree: a.txt" in bench.call("alice", "TeamTaskComplete", task_id=task.id).text


def test_the_one_string_form_and_feedback_after_a_call(bench):
    bench.settings(
        hooks={
            "pre_tool_use": '[ "$THCLAWS_TOOL_NAME" != Glob ] || exit 2',
            "PostToolUse": hook("grep -q Created && echo 'Run the formatter' >&2 && exit 2"),
        }
    )
    assert bench.call("alice", "Glob", pattern="*").is_error
    written = bench.call("alice", "Write", file_path="a", content="x")
    assert not written.is_error and "hook objects: Run the formatter" in written.text


def test_a_hook_can_answer_for_the_user_but_lifts_no_guard(bench):
    allow = answering(permissionDecision="allow", additionalContext="Mind the tabs")
    bench.settings(permissions="ask", hooks={"PreToolUse": hook(allow)})
    assert "Mind the tabs" in bench.call("alice", "Write", file_path="a", content="x").text
    assert bench.call("lead", "Write", file_path="b", content="x").is_error


@pytest.mark.parametrize(
    ("matcher", "condition", "blocked"),
    [
        ("^Gl", None, ["Glob"]),
        ("Task|Re", None, []),
        ("Bash", "Bash(git status *)", ["git status -s"]),
        ("*", "Read(*.md)", ["Read"]),
    ],
)
def test_a_matcher_and_a_condition_choose_the_calls_as_in_claude_code(bench, matcher, condition, blocked):
    stop = """echo '{"continue": false, "stopReason": "Halt"}'"""
    bench.settings(permissions="auto", hooks={"PreToolUse": hook(stop, matcher, **{"if": condition})})
    results = {
        "Glob": bench.call("alice", "Glob", pattern="*"),
        "Read": bench.call("alice", "Read", file_path="README.md"),
        "TeamTaskList": bench.call("alice", "TeamTaskList"),
        **{each: bench.call("alice", "Bash", command=f"true && {each}") for each in ("git status -s", "ls")},
    }
    assert [name for name, result in results.items() if result.text.endswith("Halt")] == blocked


def test_a_hook_that_would_rewrite_a_call_does_not_allow_it_as_it_is(bench):
    bench.settings(hooks={"PreToolUse": hook(answering(permissionDecision="allow", updatedInput={"command": "ls"}))})
    assert (
        hooks.fire(bench.team, "alice", HookEvent.PRE_TOOL_USE, {"tool_name": "Bash", "tool_input": {}}).permission
        is None
    )
    assert "`updatedInput`" in inbox.unread(bench.team, "user")[0].text


def test_the_user_is_told_once_that_hooks_have_lost_their_trust(bench):
    bench.settings(project=True, hooks={"pre_tool_use": "exit 2"})
    repo_trust.trust(bench.team, "user")
    assert bench.call("alice", "Glob", pattern="*").is_error and not inbox.unread(bench.team, "user")
    bench.settings(project=True, hooks={"pre_tool_use": "date; exit 2"})
    assert not bench.call("alice", "Glob", pattern="*").is_error
    (told,) = inbox.unread(bench.team, "user")
    assert "claws trust" in told.text


def test_a_repositorys_hook_that_the_sandbox_stops_says_so(bench, home):
    require(sandbox.available() != "none", "no sandbox works on this machine")
    bench.settings(project=True, hooks={"pre_tool_use": f"echo used >> {home}/log"})
    repo_trust.trust(bench.team, "user")
    assert not bench.call("alice", "Glob", pattern="*").is_error
    (told,) = inbox.unread(bench.team, "user")
    assert "bash.sandbox_write_paths" in told.text and f"{home}/log" in told.text
    assert not (home / "log").exists()


def test_a_hook_that_hangs_or_fails_is_reported_and_blocks_nothing(bench):
    bench.settings(hooks={"PreToolUse": [*hook("sleep 600", timeout=0.2), *hook("echo broken >&2; exit 1")]})
    for _ in range(2):
        assert not bench.call("alice", "Read", file_path="README.md").is_error
    hung, failed = (message.text for message in inbox.unread(bench.team, "user"))
    assert "timed out after 0.2 s" in hung and "broken" in failed


def test_task_hooks_keep_a_task_out_and_keep_one_open(bench):
    bench.settings(
        hooks={
            "TaskCreated": hook("grep -q '\"task_subject\": \"SHOP-' || { echo 'Name a ticket' >&2; exit 2; }"),
            "TaskCompleted": hook("test -f done || { echo 'Tests fail' >&2; exit 2; }"),
        }
    )
    assert "Name a ticket" in bench.call("lead", "TeamTaskCreate", subject="Fix", description="").text
    assert task_queue.list_tasks(bench.team, "user") == []
    task = task_queue.create(bench.team, "lead", "SHOP-1 Fix")
    claiming.claim(bench.team, "alice", task.id)

    assert "open: Tests fail" in bench.call("alice", "TeamTaskComplete", task_id=task.id).text
    assert task_queue.find_task(bench.team, task.id).status == "in_progress"
    bench.write("done")
    assert not bench.call("alice", "TeamTaskComplete", task_id=task.id).is_error


def test_an_http_hook_is_posted_the_event(bench, monkeypatch):
    posted = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append((self.headers["X-Key"], json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"decision": "block", "reason": "Frozen"}')

    monkeypatch.setenv("HOOK_KEY", "k1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url, headers = f"http://127.0.0.1:{server.server_port}/", {"X-Key": "$HOOK_KEY$HOME"}
        handler = {"type": "http", "url": url, "headers": headers, "allowedEnvVars": ["HOOK_KEY"]}
        bench.settings(hooks={"PreToolUse": [{"hooks": [handler]}]})
        assert bench.call("alice", "Glob", pattern="*").text.endswith("Frozen")
    assert [(key, body["tool_name"]) for key, body in posted] == [("k1", "Glob")]


def test_a_prompt_hook_asks_a_model(bench, model):
    model.script("alice/hook", 'Here: {"ok": false, "reason": "Too vague"}')
    bench.settings(hooks={"TaskCreated": [{"hooks": [{"type": "prompt", "prompt": "Is it clear? $ARGUMENTS"}]}]})

    assert bench.call("alice", "TeamTaskCreate", subject="Stuff", description="").text.endswith("Too vague")
    assert '"task_subject": "Stuff"' in model.requests[0].new_text


def test_a_mistake_in_the_hooks_stops_a_start_but_not_a_running_agent(bench):
    bench.settings(hooks={"PreToolUse": hook("exit 2", "Glob")})
    assert bench.call("alice", "Glob", pattern="*").is_error
    bench.settings(hooks={"PreToolUse": hook("exit 2", "Glob(")})

    with pytest.raises(ClawsError, match="not a regular expression"):
        check_options(bench.team, {})
    assert "blocked this call" in bench.call("alice", "Glob", pattern="*").text
    assert not bench.call("alice", "Read", file_path="README.md").is_error
    assert len(inbox.unread(bench.team, "user")) == 1


@pytest.mark.parametrize("program", ["bash", sys.executable])
def test_a_hook_with_args_is_started_directly_and_its_input_is_never_run(bench, program):
    bench.write("a guard.bash", 'printf %s "$1" > argument; exit 2')
    bench.write("a guard.py", "import sys; open('argument', 'w').write(sys.argv[1]); sys.exit(2)")
    script = "${CLAUDE_PROJECT_DIR}/a guard." + ("bash" if program == "bash" else "py")
    bench.settings(hooks={"PreToolUse": hook(program, args=[script, "it's `touch ran` $HOME"])})

    assert "hook blocked" in bench.call("alice", "Write", file_path="a", content="`touch ran`").text
    assert (bench.workspace / "argument").read_text() == "it's `touch ran` $HOME"
    assert not (bench.workspace / "ran").exists()


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (answering(permissionDecision="deny", permissionDecisionReason="Frozen") + "; exit 1", "Frozen"),
        (answering(permissionDecision="deny", permissionDecisionReason="Frozen") + "; echo x >&2; exit 2", "Frozen"),
        (answering(permissionDecision="allow") + "; echo Frozen >&2; exit 2", "Frozen"),
        (answering(permissionDecision="defer"), "It gave no reason."),
    ],
)
def test_each_answer_that_blocks_in_claude_code_blocks(bench, command, reason):
    bench.settings(hooks={"PreToolUse": hook(command)})
    assert bench.call("alice", "Glob", pattern="*").text.endswith(f"blocked this call: {reason}")


def test_a_condition_in_doubt_runs_the_hook_and_an_expression_takes_other_names(bench):
    bench.settings(hooks={"PreToolUse": [*hook("exit 2", **{"if": "Bash(git push *)"}), *hook("exit 2", "^TaskList$")]})
    assert "hook blocked" in bench.call("alice", "Bash", command="git $ACTION").text
    assert not bench.call("alice", "Bash", command="echo $HOME").is_error
    assert bench.call("alice", "TeamTaskList").is_error


def test_the_user_hears_a_hooks_message_and_of_each_field_that_is_ignored(bench):
    answer = {"systemMessage": "Lint is slow", "hookSpecificOutput": {"updatedToolOutput": "x"}}
    bench.settings(hooks={"PostToolUse": hook(f"echo '{json.dumps(answer)}'")})
    bench.call("alice", "Glob", pattern="*")
    ignored, said = (message.text for message in inbox.unread(bench.team, "user"))
    assert "`updatedToolOutput`" in ignored and said.endswith("says: Lint is slow")
