"""Taking an agent's turns back: its files, its conversation, or both."""

import os
import signal
import subprocess
import threading

import pytest

from claws_tui.console.interpreter import Console
from claws_tui.errors import ClawsError
from claws_tui.state.checkpoints import Journal
from claws_tui.state.folder import team_in
from claws_tui.team.checkouts import change_journal, checkpoint_history, tracked_modes
from claws_tui.team.checkouts.put_back import put_back
from claws_tui.team.lifecycle import rewind
from claws_tui.team.status.team_view import OwnTeam
from tests.harness import Answer, git, use, wait_for
from tests.team.shop import commit, on_disk

LINES = "".join(f"line {number}\n" for number in range(30))


def turn(claws, model, text, *steps, name="lead"):
    model.script(name, *steps, f"Did: {text}")
    claws("send", name, text)
    claws.settle()


def bash(command):
    return use("Bash", command=command)


def write(path, content):
    return use("Write", file_path=path, content=content)


def git_state(folder):
    return [(folder / ".git/index").read_bytes(), git(folder, "for-each-ref"), git(folder, "count-objects")]


@pytest.fixture
def root(claws):
    root = claws.workspace
    (root / "src").mkdir()
    (root / "src/big.py").write_text(LINES)
    (root / "run.sh").write_text("true\n")
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to("run.sh")
    (root / ".gitignore").write_text(".env\n")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "-m", "Add the sources")
    return root


def modes(root):
    return {str(path.relative_to(root)): oct(path.stat().st_mode)[-3:] for path in root.glob("src/*")}


def run_and_take_back(team, command):
    change_journal.before_command(team, "lead", command)
    subprocess.run(["bash", "-ec", command], cwd=team.workspace, check=True)
    change_journal.settle(team, "lead")
    return lambda: put_back(Journal(team, "lead"), Journal(team, "lead").read()[-1].changes)


@pytest.fixture
def private(root):
    commit(root, {"src/a.conf": "a\n", "src/b.conf": "b\n", "src/c.conf": "c\n"})
    for name, mode in {"a": 0o600, "b": 0o640, "c": 0o644}.items():
        (root / f"src/{name}.conf").chmod(mode)
    team_in(root).prepare()
    team_in(root).agent("lead").mkdir(exist_ok=True)
    return team_in(root)


@pytest.mark.parametrize(
    ("command", "is_large"),
    [
        ("rm src/*.conf", False),
        ("cd src && rm ?.conf", True),
        ("rm -r src", True),
        ("sed -i s/a/x/ src/*.conf", False),
        ("chmod 666 src/*.conf", False),
        ("chmod 444 s*/*", True),
        ("chmod +x src/*.conf", False),
        ("chmod 644 src/a.conf", False),
        ("for each in src/*.conf; do echo x > new; mv new $each; done", False),
    ],
)
def test_a_file_gets_its_mode_back_however_a_command_reached_it(root, private, monkeypatch, command, is_large):
    if is_large:
        monkeypatch.setattr(tracked_modes, "MAX_FILES", 4)
    before = on_disk(root), modes(root)
    take_back = run_and_take_back(private, command)
    after = on_disk(root), modes(root)

    assert take_back().left == {} and (on_disk(root), modes(root)) == before
    assert take_back().left == {} and (on_disk(root), modes(root)) == after


def test_a_mode_that_is_not_known_or_that_the_user_set_since_stays(root, private, monkeypatch):
    take_back = run_and_take_back(private, "sed -i s/c/x/ src/*.conf")
    (root / "src/c.conf").chmod(0o600)
    take_back()
    assert (root / "src/c.conf").read_text() == "c\n" and modes(root)["src/c.conf"] == "600"

    monkeypatch.setattr(tracked_modes, "MAX_FILES", 0)
    run_and_take_back(private, "sed -i s/a/x/ src/*.conf")()
    assert (root / "src/a.conf").read_text() == "a\n" and modes(root)["src/a.conf"] == "600"


def test_what_tools_and_commands_destroyed_comes_back_and_the_rewind_can_be_undone(claws, model, root):
    (root / "README.md").write_bytes(b"# Shop\r\n1\r\n2\r\n3\r\n4\r\nNot committed\r\n")
    (root / ".env").write_text("KEY=1\n")
    (root / os.fsdecode(b"caf\xe9.bin")).write_bytes(b"\0\xff")
    (root / "staged.txt").write_text("Staged\n")
    git(root, "add", "staged.txt")
    turn(claws, model, "First")
    files, state = on_disk(root), git_state(root)
    destroy = bash("rm -r src .env link *.bin staged.txt; chmod -x run.sh; mkdir -p new/deep; echo x > new/deep/x")
    turn(claws, model, "Second", use("Read", file_path="README.md", limit=5), [write("README.md", "Gone\n"), destroy])
    after = on_disk(root)
    assert "Changed 8 files, +2 −39: README.md" in claws.log("lead")

    done = claws.json("rewind")
    assert (on_disk(root), git_state(root)) == (files, state) and not (root / "new").exists()
    assert os.access(root / "run.sh", os.X_OK) and (root / "link").is_symlink() and done["left"] == {}
    turn(claws, model, "Third")
    assert "Did: First" in model.requests[-1].everything and "Second" not in model.requests[-1].everything

    assert (
        f"1 turn since that rewind. To undo it and lose those too, rewind to {done['undo']}"
        in claws("rewind", "--undo", status=1).stderr
    )
    claws("rewind", "--to", done["undo"])
    assert on_disk(root) == after
    turn(claws, model, "Fourth")
    assert "Did: Second" in model.requests[-1].everything and "Third" not in model.requests[-1].everything


def test_what_the_user_changed_since_or_meanwhile_is_left_alone(claws, model, root):
    def after_the_user_has_saved(request):
        (root / "mine.txt").write_text("Mine\n")
        return [bash("echo theirs > a.txt"), write("b.txt", "theirs\n")]

    edit = use("Edit", file_path="src/big.py", old_string="line 2\n", new_string="changed\n")
    turn(claws, model, "Work", edit, after_the_user_has_saved)
    (root / "src/big.py").write_text((root / "src/big.py").read_text() + "the user's line\n")
    (root / "b.txt").write_text("rewritten\n")
    assert "Left, since somebody else has changed it since: b.txt." in claws("rewind").stdout
    assert (root / "src/big.py").read_text() == LINES + "the user's line\n" and not (root / "a.txt").exists()
    assert [(root / name).read_text() for name in ("mine.txt", "b.txt")] == ["Mine\n", "rewritten\n"]


def test_each_rewind_goes_a_turn_further_and_files_and_conversation_go_apart(claws, model, root):
    for number in "123":
        turn(claws, model, f"Turn {number}", write("n.txt", number))
    listed = claws.json("rewind", "--list")
    assert [(each["number"], each["text"], each["files"]) for each in listed] == [
        (number, f"Turn {number}", ["n.txt"]) for number in (1, 2, 3)
    ]
    for left in "21":
        claws("rewind", "--files")
        assert (root / "n.txt").read_text() == left
    for left in "23":
        claws("rewind", "--undo")
        assert (root / "n.txt").read_text() == left
    claws("rewind", "--files", "--to", "2")
    claws("stop", "--wait")
    claws("rewind", "--conversation", "--to", "3")
    turn(claws, model, "Turn 4")
    heard = model.requests[-1].everything
    assert "Did: Turn 2" in heard and "Turn 3" not in heard and "differ from then: n.txt" in heard
    claws("rewind", "--to", "1")
    assert not (root / "n.txt").exists()
    assert (
        "no turn left" in claws("rewind", status=1).stderr
        and "from 1 to" in claws("rewind", "--to", "99", status=1).stderr
    )


def test_a_running_turn_is_ended_first_and_the_message_box_has_the_command(claws, model, root):
    model.script("lead", write("a.txt", "a"), Answer(["Thinking."], hold=threading.Event()))
    claws("send", "lead", "Work")
    model.request("lead", 2)
    console = Console(OwnTeam(claws.team))
    assert "Removed: a.txt." in console.submit("/rewind").text and not (root / "a.txt").exists()
    assert "Work" in console.submit("/rewind list").text and console.submit("/rewind 1 2").is_error
    console.submit("/rewind undo")
    assert (root / "a.txt").read_text() == "a"


def test_a_command_that_a_crash_cut_short_can_be_taken_back(claws, model, root):
    (root / "notes.txt").write_text("Not committed\n")
    model.script("lead", bash("rm notes.txt; sleep 60"))
    claws("send", "lead", "Work")
    wait_for(lambda: not (root / "notes.txt").exists())
    os.kill(claws.agent("lead").pid, signal.SIGKILL)
    model.request("lead", 2)
    claws.settle()
    claws("rewind")
    assert (root / "notes.txt").read_text() == "Not committed\n"


def test_a_teammate_keeps_its_task_and_waits_and_its_commits_stay(claws, model, root):
    claws("spawn", "ann", "--isolation", "worktree")
    work = bash("sed -i s/line/row/ src/big.py && git commit -qam Rows")
    model.script("ann", [work, use("SendMessage", to="user", text="Which?", end_turn=True)])
    claws("task", "add", "Rename", "--description", "Say row.", "--owner", "ann")
    model.request("ann", 1)
    claws.settle()
    done = claws.json("rewind", "ann")
    assert done["restored"] == ["src/big.py"] and "a merge would still land them" in done["notes"][1]
    folder = claws.team.worktree("ann")
    assert (folder / "src/big.py").read_text() == LINES and git(folder, "log", "-1", "--format=%s") == "Rows"
    claws.settle()
    assert len(model.of("ann")) == 1
    claws("send", "ann", "Try again.")
    again = model.request("ann", 2)
    assert "Say row." in again.new_text and "Which?" not in again.everything


def test_a_file_that_changes_while_tests_run_is_taken_for_the_users(team):
    checkpoint_history.before_turn(team, "lead", "Test", 0)
    change_journal.before_command(team, "lead", "pytest -q")
    (team.workspace / "README.md").write_text("The user's\n")
    change_journal.settle(team, "lead")
    assert checkpoint_history.last_turn_in_words(team, "lead") is None
    assert list(Console(OwnTeam(team)).submit("/rewind files").text.splitlines())[2].endswith("hand: README.md.")
    assert (team.workspace / "README.md").read_text() == "The user's\n"


def test_old_checkpoints_go_with_their_contents(team, monkeypatch):
    monkeypatch.setattr(checkpoint_history, "KEPT_CHECKPOINTS", 3)
    for number in range(1, 12):
        checkpoint_history.before_turn(team, "lead", "Count", 0)
        change_journal.before_write(team, "lead", team.workspace / "n.txt")
        (team.workspace / "n.txt").write_text(str(number))
        change_journal.settle(team, "lead")
    assert [each.number for each in checkpoint_history.read(team, "lead")] == [9, 10, 11]
    assert sorted(int(path.read_text()) for path in Journal(team, "lead").all_contents()) == [8, 9, 10, 11]


def test_a_folder_that_is_no_repository_is_covered_too(claws, model, tmp_path):
    folder = tmp_path / "plain"
    folder.mkdir()
    (folder / "notes.txt").write_text("Notes\n")
    model.script("lead", bash("rm notes.txt"), "Done.")
    claws("run", "Tidy up.", cwd=folder)
    assert not (folder / "notes.txt").exists()
    claws("rewind", cwd=folder)
    assert (folder / "notes.txt").read_text() == "Notes\n"


def run_as_lead(team, command):
    checkpoint_history.before_turn(team, "lead", "Work", 0)
    change_journal.before_command(team, "lead", command)
    subprocess.run(["bash", "-ec", command], cwd=team.workspace, check=True)
    change_journal.settle(team, "lead")


@pytest.fixture
def lone(workspace):
    """A lead with no team, in a repository with ignored files, converted line endings and a script that commits."""
    files = {
        ".gitignore": "build/\n*.csv\n",
        ".gitattributes": "* text=auto\n*.md text eol=crlf\n",
        "run.bat": "a\r\nb\r\n",
        "docs/a.txt": "a\n",
        "release.sh": "echo 2 >> docs/a.txt; git commit -qam Release\n",
        "build/keep.txt": "kept\n",
        "data.csv": "precious\n",
    }
    for name, text in files.items():
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_bytes(text.encode())
        os.utime(workspace / name, (1e9, 1e9))
    git(workspace, "add", ".")
    git(workspace, "commit", "--quiet", "-m", "Add files")
    team = team_in(workspace)
    team.prepare()
    return team


@pytest.mark.parametrize(
    "command",
    [
        "mv build/keep.txt keep.txt",
        "for f in *.csv; do mv $f ${f%.csv}.txt; done",
        "echo more >> build/keep.txt; git add -f build/keep.txt",
        "sed -i /csv/d .gitignore; sed -i s/precious/Precious/ data.csv",
        "sed -i s/a/c/ *.bat *.md",
        "git mv docs documentation",
        "sh release.sh",
    ],
)
def test_every_byte_comes_back(lone, command):
    before = on_disk(lone.workspace)
    run_as_lead(lone, command)
    assert not rewind.rewind(lone, "lead", conversation=False).left and on_disk(lone.workspace) == before


@pytest.mark.parametrize("command", ["mv build/* .", "sed -i /build/d .gitignore"])
def test_a_file_of_which_no_copy_was_kept_is_never_removed(lone, command):
    run_as_lead(lone, command)
    (left,) = rewind.rewind(lone, "lead", conversation=False).left
    assert (lone.workspace / left).read_text() == "kept\n"


def test_files_are_not_put_back_on_another_branch(lone):
    run_as_lead(lone, "git switch -qc other; echo x > docs/a.txt; git commit -qam Other")
    with pytest.raises(ClawsError, match="was on main then"):
        rewind.rewind(lone, "lead")
    assert not git(lone.workspace, "status", "--porcelain")


def test_a_sub_agents_work_and_a_hooks_go_back_with_the_turn(claws, model, root):
    def hook(command):
        return [{"hooks": [{"type": "command", "command": f"cd {root}; {command}"}]}]

    claws.settings(
        hooks={
            "PostToolUse": [hook("echo x >> run.sh")[0] | {"matcher": "Write"}],
            "Stop": hook("sed -i s/sub/SUB/ sub.txt || true"),
        }
    )
    before = on_disk(root)
    model.script("lead/*", write("sub.txt", "sub\n"), "Written.")
    turn(claws, model, "Delegate", [use("SubagentSpawn", task="Write it."), use("SubagentYield")])
    assert (root / "sub.txt").read_text() == "SUB\n" and len(claws.json("rewind", "--list")) == 1
    asked = len(model.requests)
    claws("rewind")
    claws.settle()
    assert on_disk(root) == before and len(model.requests) == asked
