import subprocess
import sys

import pytest

from claws_tui.cli.main import run


@pytest.fixture
def cli(workspace, capsys, monkeypatch):
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    return lambda *arguments: (run(arguments), *capsys.readouterr())


def snapshot(folder):
    files = (
        path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock" and path.name != "queue.json"
    )
    return {path: path.read_bytes() for path in files}


REFUSED = {
    ("spawn", "../evil"): "not a valid teammate name",
    ("spawn", "Lead"): "reserved",
    ("spawn", "a" * 65): "1 to 64",
    ("spawn", "ALICE"): "only in case",
    ("spawn", "carol", "--model", "sonet"): "Did you mean 'sonnet'",
    ("spawn", "carol", "--model", "two words"): "not a model name",
    ("--team", "a/b", "status"): "not a valid team name",
    ("--team", "new", "create", "x", "--member", "a", "--member", "a"): "given twice",
    ("--team", "new", "create", "x", "--member", "a:cloud"): "not a valid isolation",
    ("--team", "new", "create", "--file", "missing.toml"): "Cannot read",
    ("-C", "nowhere", "status"): "not a folder",
    ("send", "alise", "hi"): "lead, alice, bob",
    ("send", "alice", " "): "empty",
    ("send", "alice", "x" * 1_100_000): "limit of 1 MB",
    ("inbox", "../config"): "nobody called",
    ("task", "add", "s", "--owner", "carol"): "not a teammate on the roster",
    ("task", "add", "s", "--blocked-by", "9"): "no task #9",
    ("task", "claim", "../x", "--as", "alice"): "not a task id",
    ("task", "claim", "2", "--as", "alice"): "blocked by #1",
    ("task", "complete", "2", "--as", "user"): "blocked by #1",
    ("task", "complete", "1", "--as", "bob"): "not claimed",
    ("task", "update", "1", "--blocked-by", "1"): "cannot wait on itself",
    ("task", "update", "1", "--blocked-by", "2"): "#1 → #2 → #1",
    ("task", "update", "1", "--delete"): "waited on by #2",
    ("stop", "carol"): "nobody called",
    ("interrupt", "alice"): "not running",
    ("resume",): "nothing to resume",
    ("--team-dir", ".", "delete"): "not a team's folder",
    (): "claws run",
}


def test_bad_input_names_its_cause_and_changes_nothing(cli, team):
    cli("task", "add", "First")
    cli("task", "add", "Second", "--blocked-by", "1")
    before = snapshot(team.workspace)
    for arguments, cause in REFUSED.items():
        status, out, err = cli(*arguments)
        assert (status, out, err.count("\n")) == (1, "", 1) and cause in err, (arguments[:2], err)
        assert snapshot(team.workspace) == before, arguments[:2]


@pytest.mark.parametrize(
    "arguments",
    [
        ("frobnicate",),
        ("task",),
        ("run",),
        ("create",),
        ("status", "--budget", "-1"),
        ("status", "--permission-mode", "yolo"),
    ],
)
def test_wrong_usage_is_status_2(cli, arguments):
    status, _, err = cli(*arguments)
    assert status == 2 and 1 <= err.count("\n") <= 2


def test_looking_creates_nothing(cli, workspace):
    for arguments in (
        ("status",),
        ("inbox",),
        ("teams",),
        ("task", "list"),
        ("subagents", "list"),
        ("doctor",),
        ("stop",),
    ):
        assert cli(*arguments, "--json")[0] == 0
    assert not (workspace / ".thclaws").exists()


def test_a_bad_setting_a_newer_format_and_no_key_are_named(cli, team, monkeypatch):
    (settings := team.workspace / ".thclaws/settings.json").write_text('{\n"maxTokens": "lots"}')
    assert "line 2: 'maxTokens' must be a whole number" in cli("spawn", "carol")[2]
    settings.unlink()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY" in cli("run", "goal")[2]
    (team.path / "format.json").write_text('{"version": 2}')
    assert "newer claws" in cli("status")[2]


def test_an_agents_shell_can_look_but_not_change(cli, team, monkeypatch):
    monkeypatch.setenv("THCLAWS_TEAM_AGENT", "alice")
    assert cli("status")[0] == 0
    status, _, err = cli("send", "bob", "as the user")
    assert status == 1 and "SendMessage" in err


def test_no_control_sequence_is_printed(cli, team):
    hostile = "a\x1b]52;c;aGk=\x07b\x1b[2J\x9b31m\u202ec"
    cli("task", "add", hostile)
    cli("send", "alice", hostile)
    for arguments in (("task", "list"), ("inbox",), ("inbox", "--json"), ("send", hostile, "x")):
        assert not set("\x1b\x07\x9b") & set("".join(cli(*arguments)[1:]))


def test_status_loads_nothing_heavy(team):
    code = "import sys; from claws_tui.cli.main import run; run(['status']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=team.workspace, capture_output=True, text=True
    ).stdout.split()
    assert "claws_tui.team.status.overview" in loaded
    assert not {"anthropic", "textual", "git", "genai_prices", "asyncio", "yaml", "psutil", "rich"} & set(loaded)
    assert "claws_tui.repo.git_version" not in loaded


def test_adding_a_task_does_not_load_the_parser_of_commands(team):
    code = "import sys; from claws_tui.cli.main import run; run(['task', 'add', 'Cart']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=team.workspace, capture_output=True, text=True).stdout
    assert "claws_tui.team.hooks" in loaded.split() and "claws_tui.policy.shell" not in loaded


def test_shell_completion_completes(cli):
    script = cli("completion", "bash")[1]
    probe = 'COMP_WORDS=(claws task cl); COMP_CWORD=2; _shtab_claws; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash", "-c", f"{script}\n{probe}"], capture_output=True, text=True).stdout == "claim\n"
