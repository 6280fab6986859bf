import pytest

from claws_tui.agent.core import mail_intake
from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.output_log import OutputLog
from claws_tui.config.enums import Level
from claws_tui.errors import ClawsError
from claws_tui.state import control_messages, inbox, task_index
from claws_tui.state.agents import activity_file, profile_file
from claws_tui.state.control_messages import Kind
from claws_tui.state.levels import level_of_agent
from claws_tui.state.subagent_runs import RunOutcome
from claws_tui.team.checkouts import provision
from claws_tui.team.core import mail
from claws_tui.team.execution.commands import NO_PROGRESS
from claws_tui.team.merge import merging
from claws_tui.team.status.overview import overview
from claws_tui.team.subagents import reports
from claws_tui.team.tasks import claiming, task_queue
from tests.harness import git
from tests.team.shop import commit

SECRET = "swordfish"
LEVELS = {"hr/": "CONFIDENTIAL", "*.key": "RESTRICTED"}


@pytest.fixture
def bench(bench):
    """alice has read the CONFIDENTIAL file. bob may not rise past INTERNAL."""
    bench.settings(permissions="auto", classification={"paths": LEVELS})
    bench.write("hr/pay.txt", SECRET)
    profile_file(bench.team, "bob").update(classification_ceiling=Level.INTERNAL)
    read = bench.call("alice", "Read", file_path="hr/pay.txt").text
    assert SECRET in read and "Your level is now CONFIDENTIAL" in read
    return bench


def taints(bench, *names):
    return [level_of_agent(bench.team, name) for name in names]


def letters(bench, name):
    return "\n".join(map(control_messages.in_words, inbox.unread(bench.team, name)))


def test_taint_rises_with_a_read_up_to_the_ceiling_and_never_falls(bench):
    (bench.workspace / "link").symlink_to("hr/pay.txt")
    for path in ("hr/pay.txt", "link"):
        assert "above the ceiling of bob" in bench.call("bob", "Read", file_path=path).text
    assert bench.call("bob", "Escalate", level="CONFIDENTIAL").is_error
    assert "level is CONFIDENTIAL" in bench.call("alice", "Escalate", level="PUBLIC").text
    assert taints(bench, "lead", "alice", "bob") == ["PUBLIC", "CONFIDENTIAL", "PUBLIC"]
    assert overview(bench.team).taint == "CONFIDENTIAL"
    assert "closed" in bench.call("bob", "Read", file_path=".thclaws/state/team/agents/alice/taint.json").text

    bench.settings(classification={"paths": {"hr/": "INTERNAL"}, "ceiling": "INTERNAL"})
    with pytest.raises(ClawsError, match="above the team's"):
        bench.ready("carol", classification_ceiling=Level.RESTRICTED)


def test_mail_does_not_flow_down_until_the_recipient_escalates(bench):
    for _ in range(2):
        assert "Not sent to lead" in bench.call("alice", "SendMessage", to="*", text=SECRET, summary=SECRET).text
    assert len(inbox.unread(bench.team, "lead")) == 1 and "call Escalate with CONFIDENTIAL" in letters(bench, "lead")
    assert SECRET not in repr(inbox.history(bench.team))

    bench.call("lead", "Escalate", level="CONFIDENTIAL")
    assert bench.call("alice", "SendMessage", to="*", text=SECRET).text.startswith("Sent to lead. Not sent to bob")
    assert not bench.call("alice", "SendMessage", to="user", text=SECRET).is_error
    assert SECRET in letters(bench, "lead") and SECRET not in letters(bench, "bob")


def test_protocol_passes_without_its_text_which_an_escalation_gives_back(bench):
    mail.send_control(bench.team, "alice", "lead", Kind.IDLE, completed_task_id="1", summary=SECRET, result=SECRET)
    assert "alice completed task #1" in letters(bench, "lead") and SECRET not in letters(bench, "lead")
    assert SECRET in bench.call("lead", "Escalate", level="CONFIDENTIAL").text

    mail.send_control(bench.team, "lead", "bob", Kind.SHUTDOWN_REQUEST)
    assert control_messages.kind_of(inbox.unread(bench.team, "bob")[0]) is Kind.SHUTDOWN_REQUEST


def test_task_text_and_summaries_stay_at_their_level(bench):
    team = bench.team
    activity_file(team, "bob").update(tools=("Write",))
    secret = task_queue.create(team, "alice", SECRET, SECRET, active_form=SECRET)
    assert claiming.next_task(task_index.read(team), "bob") is None
    assert bench.call("bob", "TeamTaskClaim", task_id=secret.id).is_error
    assert bench.call("lead", "TeamTaskUpdate", task_id=secret.id, owner="bob").is_error
    assert bench.call("alice", "TeamTaskCreate", subject="x", description="", owner="bob").is_error

    first = task_queue.create(team, "lead", "Count the staff")
    second = task_queue.create(team, "lead", "Draw the chart", blocked_by=[first.id])
    bench.call("alice", "TeamTaskClaim", task_id=first.id)
    bench.call("alice", "TeamTaskComplete", task_id=first.id, summary=SECRET)
    seen = [
        bench.call("bob", "TeamTaskClaim", task_id=second.id).text,
        bench.call("lead", "TeamTaskList").text,
        bench.call("lead", "TeamTaskUpdate", task_id=secret.id, release=True).text,
    ]
    assert all("withheld: CONFIDENTIAL" in text and SECRET not in text for text in seen)
    assert SECRET in bench.call("alice", "TeamTaskList").text


def test_a_prompt_a_reserved_task_and_a_child_take_the_givers_level(bench):
    bench.call("lead", "Escalate", level="CONFIDENTIAL")
    with pytest.raises(ClawsError, match="above the ceiling of bob"):
        bench.ready("bob", actor="lead", prompt=SECRET)
    for name, prompt in {"carol": SECRET, "dave": None, "erin": None}.items():
        bench.ready(name, actor="lead", prompt=prompt)
    task_queue.create(bench.team, "lead", SECRET, owner="dave")

    raised = ["carol", "dave", bench.child("alice"), bench.child("user", fork=True)]
    assert set(taints(bench, *raised)) == {"CONFIDENTIAL"}
    assert set(taints(bench, "bob", "erin", bench.child("user"))) == {"PUBLIC"}
    assert bench.call(bench.child("bob"), "Read", file_path="hr/pay.txt").is_error


def test_a_childs_result_does_not_flow_down_to_its_parent(bench, monkeypatch):
    monkeypatch.setattr("claws_tui.team.core.supervision.is_wanted", lambda team, name: True)
    child = bench.child("lead")
    bench.call(child, "Read", file_path="hr/pay.txt")
    reports.finish(bench.team, child, RunOutcome.SUCCESS, SECRET)

    assert "has ended: success. [withheld" in letters(bench, "lead")
    for action in ("info", "history"):
        assert "withheld" in (text := bench.call("lead", "Subagents", action=action, target="last").text)
        assert SECRET not in text


def test_what_a_tainted_agent_writes_takes_its_level_and_searches_pass_it_over(bench):
    bench.call("alice", "Write", file_path="notes.md", content=SECRET)
    bench.call("alice", "Bash", command="mkdir out && cp hr/pay.txt out/copy")
    bench.call("bob", "Write", file_path="open.md", content="sword")

    found = bench.call("bob", "Grep", pattern="sword").text
    assert found == "open.md:1:sword\n[Files above your level, PUBLIC, were not searched.]"
    assert SECRET not in bench.call("bob", "Grep", pattern=".", path="hr/pay.txt").text
    for path in ("notes.md", "out/copy"):
        assert bench.call("bob", "Read", file_path=path).is_error
    assert bench.call("alice", "Grep", pattern=SECRET).text.count(SECRET) == 3


def test_a_file_keeps_its_level_when_its_folder_is_renamed_or_its_worktree_removed(bench):
    bench.settings(permissions="auto", classification={"paths": {"/hr/": "CONFIDENTIAL", "/.env": "CONFIDENTIAL"}})
    (bench.ready("carol", isolation="worktree") / ".env").write_text(SECRET)
    bench.write(".git/info/exclude", ".env\n.thclaws/\n.worktrees/\n")
    assert merging.merge(bench.team, "user", cleanup=True).branches[0].removed
    (kept,) = bench.workspace.glob(".git/claws/kept/*/carol/.env")
    assert not bench.call("alice", "Bash", command="mv hr staff").is_error

    for path in ("staff/pay.txt", str(kept)):
        assert "above the ceiling" in bench.call("bob", "Read", file_path=path).text
    assert SECRET not in bench.call("bob", "Bash", command="grep -r sword .").text


def test_commands_cannot_see_above_their_level_until_git_holds_it(bench, use_sandbox):
    use_sandbox("bubblewrap")
    bench.call("alice", "Write", file_path="notes.md", content=SECRET)
    bench.call("alice", "Bash", command="cp hr/pay.txt $TMPDIR/copy")
    mail.send(bench.team, "alice", "user", SECRET)
    bench.write("open.md", "sword")

    looked = bench.call("bob", "Bash", command="grep -rh sword . $TMPDIR/..; git add -A && git commit -qm All")
    assert (looked.is_error, "sword\n" in looked.text, SECRET in looked.text) == (False, True, False)
    assert git(bench.workspace, "ls-files").split() == ["README.md", "open.md"]
    assert not bench.call("bob", "Bash", command="ls").is_error and taints(bench, "bob") == ["PUBLIC"]

    git(bench.workspace, "add", "hr")
    git(bench.workspace, "commit", "--quiet", "-m", "Pay")
    assert "git's history holds" in bench.call("bob", "Bash", command="ls").text
    assert not bench.call("lead", "Bash", command="ls").is_error and taints(bench, "lead") == ["CONFIDENTIAL"]


def test_a_level_holds_behind_a_link_and_outside_the_workspace(bench, tmp_path):
    for path in (tmp_path / "env", tmp_path / "keys.pem", bench.write("data/private/list")):
        path.write_text(SECRET)
    (bench.workspace / ".env").symlink_to(tmp_path / "env")
    (bench.workspace / "vault").symlink_to("data/private")
    globs = ("hr/", ".env*", "vault/**", f"{tmp_path}/*.pem")
    bench.settings(permissions="auto", classification={"paths": dict.fromkeys(globs, "CONFIDENTIAL")})

    assert "above the ceiling" in bench.call("bob", "Read", file_path="vault/list").text
    assert SECRET not in bench.call("bob", "Grep", pattern="sword").text
    command = f"cat .env vault/list {tmp_path}/keys.pem"
    assert SECRET not in bench.call("bob", "Bash", command=command).text
    assert bench.call("alice", "Bash", command=command).text == SECRET * 3


def test_the_users_own_hooks_pass_nothing_down(bench):
    logs, looks = {"matcher": "Read", "command": "cat >> calls.log"}, {"matcher": "Glob", "command": "cat hr/*; exit 2"}
    bench.settings(classification={"paths": {"hr/": "CONFIDENTIAL"}}, hooks={"PostToolUse": [logs, looks]})
    bench.call("alice", "Read", file_path="hr/pay.txt")

    assert SECRET in (bench.workspace / "calls.log").read_text()
    assert SECRET not in bench.call("bob", "Grep", pattern="sword").text
    assert "hook objects" in (said := bench.call("bob", "Glob", pattern="*").text) and SECRET not in said


def test_a_definition_brings_the_level_of_its_file(bench):
    bench.call("alice", "Write", file_path=".claude/agents/carol.md", content=f"---\ndescription: {SECRET}\n---\n")
    bench.settings(classification={"paths": {"hr/": "CONFIDENTIAL"}}, subagents={"allowAgents": ["*"]})
    assert "withheld" in bench.call("lead", "Subagents", action="agents").text
    bench.ready("carol")
    assert taints(bench, "carol") == ["CONFIDENTIAL"]


def test_where_nothing_can_be_hidden_a_command_raises_the_taint(bench, use_sandbox):
    use_sandbox("none")
    assert "cannot be hidden" in bench.call("bob", "Bash", command="ls").text
    assert not bench.call("lead", "Bash", command="ls").is_error and taints(bench, "lead") == ["CONFIDENTIAL"]


def test_with_nothing_classified_there_is_no_sign_of_it(bench):
    bench.settings()
    assert "Escalate" not in bench.tools("alice")
    assert not bench.call("alice", "SendMessage", to="bob", text="hello").is_error
    assert bench.call("bob", "Grep", pattern=SECRET).text == f"hr/pay.txt:1:{SECRET}"


def test_a_teammates_role_is_withheld_from_those_below_it(bench):
    bench.call("lead", "Read", file_path="hr/pay.txt")
    bench.ready("carol", actor="lead", role=f"Pays {SECRET}")

    def introduction(name):
        context = AgentContext(bench.team, name, OutputLog(bench.team.log(name)))
        mail_intake.report_changes(context)
        return str(context.conversation.messages)

    assert f"Pays {SECRET}" in introduction("alice")
    assert "carol" in (told := introduction("bob")) and SECRET not in told


def test_what_a_failed_set_up_prints_is_withheld_from_a_lead_below_its_level(bench):
    bench.settings(classification={"paths": LEVELS}, worktree={"setup": f"cat {bench.workspace}/hr/pay.txt; exit 7"})
    bench.ready("alice", isolation="worktree")
    assert SECRET in provision.set_up(bench.team, "alice", NO_PROGRESS)
    assert "withheld" in letters(bench, "lead") and SECRET not in letters(bench, "lead")
    assert SECRET in letters(bench, "user")


def test_what_a_merges_check_prints_is_withheld_from_an_author_below_its_level(bench):
    bench.settings(classification={"paths": LEVELS}, verify="cat hr/pay.txt; exit 7")
    commit(bench.ready("bob", isolation="worktree"), {"cart.py": "total = 1\n"})
    commit(bench.workspace, {"hr/pay.txt": SECRET})
    (result,) = merging.merge(bench.team, "user", ["bob"]).branches
    assert SECRET in result.output
    assert "the check fails" in (told := letters(bench, "bob")) and "withheld" in told and SECRET not in told
