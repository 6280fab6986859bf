"""What a typed line does."""

import pytest

from claws_tui.attach.feed import AgentFeed
from claws_tui.console import focus
from claws_tui.console.completion import complete
from claws_tui.console.interpreter import Console
from claws_tui.errors import ClawsError
from claws_tui.state import agents, control_messages, inbox, subagent_runs
from claws_tui.state.approvals import Approval
from claws_tui.state.roster import roster_file
from claws_tui.team.access import approvals
from claws_tui.team.core import supervision
from claws_tui.team.status.team_view import OwnTeam
from claws_tui.team.subagents import spawning
from tests.harness import is_running, use, wait_for
from tests.team.shop import Shop


@pytest.fixture
def console(team, monkeypatch):
    monkeypatch.setattr(supervision, "ensure_supervisor", lambda team: None)
    return Console(OwnTeam(team), "alice")


def said(console, line):
    outcome = console.submit(line)
    assert not outcome.is_error, outcome.text
    return outcome.text


def texts(team, name):
    return [control_messages.kind_of(message) or message.text for message in inbox.history(team, name)]


@pytest.mark.parametrize(
    ("line", "received"),
    [
        ("hello", {"alice": "hello"}),
        ("@Bob: two\n  lines", {"bob": "two\n  lines"}),
        ("send to bob: hello", {"bob": "hello"}),
        ("@alice @bob hello", {"alice": "hello", "bob": "hello"}),
        ("@all hello", {"lead": "hello", "alice": "hello", "bob": "hello"}),
        ("@src/app.py is wrong", {"alice": "@src/app.py is wrong"}),
        ("/etc/hosts is wrong", {"alice": "/etc/hosts is wrong"}),
        ("//stop is a command", {"alice": "/stop is a command"}),
        ("/clear", {"alice": control_messages.Kind.CLEAR}),
        ("/new", {"alice": control_messages.Kind.CLEAR}),
        ("@lead /new", {"lead": control_messages.Kind.CLEAR}),
        ("@bob /compact", {"bob": control_messages.Kind.COMPACT}),
        ("/steer use tabs", {"alice": control_messages.Kind.STEER}),
    ],
)
def test_who_gets_what(team, console, line, received):
    said(console, line)
    assert {name: mail[0] for name in ("lead", "alice", "bob") if (mail := texts(team, name))} == received


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("@carol hi", "The names are: lead, alice, bob"),
        ("@bob @carol hi", "nobody called 'carol'"),
        ("/compcat", "Did you mean /compact?"),
        ("/clear bob", "@name /clear"),
        ("@all /clear", "for one agent"),
        ("/steer", "/steer TEXT"),
        ("/mode wild", "acceptEdits"),
        ("/resume lots", "not a budget"),
        ("/stop", "alice is not running"),
        ("/approve", "not waiting"),
        ("/focus nobody", "nobody called"),
        ("/focus all", "one agent"),
        ("/unfocus", "Nothing is focused"),
        ("/session idle 5m", "Nothing is focused"),
        ("/subagents fly", "no action 'fly'"),
        ("/subagents send 1", "/subagents send TARGET TEXT"),
        ("/subagents spawn --mode forever go", "run, session"),
        ("/subagents spawn --colour red go", "no option --colour"),
        ("/subagents spawn --mode session", "task"),
        pytest.param("x" * 1_100_000, "1 MB", id="too long"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_done(team, console, line, words):
    outcome = console.submit(line)
    assert outcome.is_error
    assert words in outcome.text
    assert not inbox.history(team)
    assert not subagent_runs.listed_runs(team)


def test_commands_that_show_and_set(team, console):
    assert [row.split()[0] for row in said(console, "/team").splitlines()] == ["lead", "alice", "bob"]
    said(console, "/model haiku")
    assert "haiku" in said(console, "/model")
    assert "haiku" not in said(console, "@bob /model")
    assert said(console, "/mode plan") == "alice is in plan mode."
    agents.activity_file(team, "alice").update(tools=("Read", "Bash"))
    assert said(console, "/tools") == "Read, Bash"
    assert "/subagents kill TARGET" in said(console, "/help subagents")
    assert console.submit("@bob").recipient == "bob"
    assert [console.submit(line).action for line in ("/help", "/exit", "/open bob")] == ["help", "leave", "open_agent"]


def test_approve_and_deny_answer_only_the_recipient(team, console):
    asked = {name: Approval(f"id{name}", name, "Bash", "Run: make", "make") for name in ("alice", "bob")}
    approvals.request(team, asked["bob"])
    assert "Waiting: bob" in console.submit("/approve").text
    approvals.request(team, asked["alice"])
    said(console, "/approve")
    said(console, "@bob /deny use ninja")
    assert approvals.answer_to(team, asked["alice"]).allowed
    assert approvals.answer_to(team, asked["bob"]).reason == "use ninja"


def test_a_subagent_is_spawned_focused_steered_and_killed(team, console, monkeypatch):
    said(console, "/subagents spawn --task-name scout --timeout 90 --label 'A scout' Find the user's --flag")
    [run], shown = subagent_runs.listed_runs(team), []
    assert (run.task, run.timeout_seconds, run.parent) == ("Find the user's --flag", 90, "user")
    assert run.id in said(console, "/subagents")
    assert run.key in said(console, "/subagents info 1")
    said(console, "/subagents log scout 5 tools")
    assert [choice.text for choice in complete(console.view, "alice", "/focus sc")] == ["scout "]
    said(console, "/focus sco")
    assert f"Messages go to {run.title}" in said(console, "/agents")
    before = len(texts(team, run.name))
    for line in ("more", "/steer less", "@bob meanwhile", "/unfocus", "back", "@scout again"):
        said(console, line)
    kinds = control_messages.Kind
    assert texts(team, run.name)[before:] == [kinds.FOLLOW_UP, kinds.STEER, kinds.FOLLOW_UP]
    assert (texts(team, "alice"), texts(team, "bob")) == (["back"], ["meanwhile"])

    said(console, "/focus last")
    said(console, "/session max-age 2h")
    lapses_at = console.focus.lapses_at
    assert lapses_at == console.focus.since + 7200
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: lapses_at)
        assert console.submit("meant for the scout").text.startswith("Not sent.")
    assert console.recipient == "alice"
    subagent_runs.run_file(team, run.name).update(session=True, outcome=subagent_runs.RunOutcome.SUCCESS)
    (feed := AgentFeed(console.view, run.name)).run(lambda report: (shown.append(report), feed.stop.set()))
    assert "done · it takes follow-ups" in shown[0].status.text
    said(console, "/subagents kill scout")
    assert "has ended" in console.submit("/focus scout").text


def test_stop_cascades_to_the_recipients_subagents_only(team, console):
    (team.workspace / ".thclaws/settings.json").write_text('{"subagents": {"maxSpawnDepth": 2}}')

    def spawn(parent):
        return spawning.spawn(team, parent, spawning.SpawnRequest.from_input({"task": "Look."})).name

    child, other = spawn("alice"), spawn("bob")
    grandchild = spawn(child)
    said(console, "/stop")
    assert [subagent_runs.run_file(team, name).get().live for name in (child, grandchild, other)] == [
        False,
        False,
        True,
    ]
    said(console, "/stop all")
    assert not subagent_runs.run_file(team, other).get().live


@pytest.mark.parametrize(
    ("before", "offered"),
    [
        ("tell @b", ["@bob "]),
        ("@bob /st", ["/steer ", "/stop "]),
        ("/mode a", ["ask ", "acceptEdits ", "auto "]),
        ("see s", ["src/"]),
        ("see `src/", ["src/app.py "]),
        ("see @src/a", ["@src/app.py "]),
        ("see missing/\0", []),
    ],
)
def test_completions(team, console, before, offered):
    (team.workspace / "src").mkdir()
    for name in ("app.py", ".hidden", "bell\x07"):
        (team.workspace / "src" / name).touch()
    assert sorted(choice.text for choice in complete(console.view, "alice", before)) == sorted(offered)


def test_lengths_of_time():
    assert [focus.parse_seconds(text) for text in ("90s", "30m", "2", "1d", "off")] == [90, 1800, 7200, 86400, 0]
    with pytest.raises(ClawsError, match="30m"):
        focus.parse_seconds("-1h")


def test_the_commands_take_effect_in_a_running_agent(claws, model):
    long_command = use("Bash", command="echo $$ > $THCLAWS_TEAM_AGENT.pid; exec sleep 600")
    model.script("lead", "The colour is teal.", "Summary: teal.", "Yes.", long_command, "Steered.")
    model.script("lead", use("SubagentSpawn", task="Wait."), long_command)
    model.script("lead/*", long_command)
    console = Console(OwnTeam(claws.team))

    def do(line):
        said(console, line)
        claws.settle()

    def commands():
        return [pid for path in claws.workspace.glob("*.pid") if (pid := path.read_text().strip()) and is_running(pid)]

    do("Pick a colour.")
    do("/compact")
    model.request("lead", 2)
    do("Remember?")
    compacted = model.request("lead", 3).everything
    assert "Summary: teal." in compacted and "The colour is teal." not in compacted
    assert "Bash" in said(console, "/tools")

    do("/clear")
    said(console, "Start afresh.")
    wait_for(commands)
    assert "teal" not in model.request("lead", 4).everything
    do("/steer Not that.")
    assert "Not that." in model.request("lead", 5).new_text

    said(console, "Get help.")
    wait_for(lambda: len(commands()) == 2)
    assert said(console, "/stop").startswith("Interrupted lead. Killed")
    wait_for(lambda: not commands())
    claws.settle()
    assert len(model.of("lead")) == 7


def test_new_ends_only_a_goal_that_is_finished(claws, team, model):
    model.script("lead", "On it.")
    console = Console(OwnTeam(team))
    shop = Shop(team)
    shop.branch("alice", {"a.txt": "a\n"})
    (shop.hire("bob") / "draft.txt").write_text("b\n")
    refused = console.submit("/new The next goal")
    assert refused.is_error and "team/alice, team/bob" in refused.text and "`claws new`" in refused.text
    assert roster_file(team).get().names == ["alice", "bob"]

    (team.worktree("bob") / "draft.txt").unlink()
    shop.merge()
    console.refusal = "No credentials."
    assert console.submit("/new The next goal").text == "No credentials."
    console.refusal = None
    result = console.submit("/new The next goal")
    assert "Started goal 2" in result.text and result.recipient == "lead" and not roster_file(team).get().names
