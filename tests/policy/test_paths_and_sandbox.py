"""Every write that these tests attempt, allowed or not, is aimed under the test's own temp folder."""

import shlex
import sys

import pytest

from claws_tui.errors import ClawsError
from claws_tui.team.status.overview import overview
from tests.harness import git

KINDS = ["bubblewrap", "landlock"]


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path.resolve() / "outside").mkdir()
    (folder / "kept").write_text("kept")
    return folder


def test_a_relative_path_lands_in_the_worktree_and_an_absolute_one_in_the_shared_tree(bench):
    worktree = bench.ready("alice", isolation="worktree")
    for path in ("src/../own.py", f"{bench.workspace}/contract.md"):
        assert not bench.call("alice", "Write", file_path=path, content="x").is_error
    assert (worktree / "own.py").exists() and not (bench.workspace / "own.py").exists()
    assert (bench.workspace / "contract.md").exists()
    assert bench.call("bob", "Read", file_path=".worktrees/alice/own.py").text == "     1\tx"


def test_file_tools_refuse_escapes_and_what_is_not_the_agents(bench, outside):
    worktree, workspace = bench.ready("alice", isolation="worktree"), bench.workspace
    others = bench.ready("bob", isolation="worktree")
    for name, target in {"out": outside, "dangling": outside / "new", "state": workspace / ".thclaws"}.items():
        (worktree / name).symlink_to(target)
    escapes = ["../../../outside/kept", f"{outside}/kept", "out/kept", "dangling", "~/.gitconfig"]
    closed = [
        "../../x",
        "../bob/x",
        f"{others}/x",
        ".git",
        f"{workspace}/.git/config",
        "state/x",
        ".thclaws/x",
        ".GIT/x",
    ]

    for path in escapes + closed:
        assert bench.call("alice", "Write", file_path=path, content="x").is_error, path
    for path in escapes:
        assert "outside the workspace" in bench.call("alice", "Read", file_path=path).text
        assert "outside the workspace" in bench.call("alice", "Grep", pattern="k", path=path).text
    assert "outside the workspace" in bench.call("alice", "Glob", pattern=f"{outside}/*").text
    assert [path.name for path in outside.iterdir()] == ["kept"] and (outside / "kept").read_text() == "kept"


@pytest.mark.parametrize("kind", KINDS)
def test_a_command_writes_only_where_it_may(bench, outside, use_sandbox, kind):
    use_sandbox(kind)
    (extra := outside / "extra").mkdir()
    bench.settings(bash={"sandbox_write_paths": [str(extra)]})
    (bench.workspace / "out").symlink_to(outside)

    for command in (f"echo x > {outside}/kept", "touch out/new", f"mv {outside}/kept .", "touch ~/.profile"):
        result = bench.call("alice", "Bash", command=command)
        assert result.is_error and "bash.sandbox_write_paths" in result.text, command
    assert (outside / "kept").read_text() == "kept" and not (outside / "new").exists()
    allowed = bench.call(
        "alice", "Bash", command=f"touch a ~/.cache/a {extra}/a && echo hi > $TMPDIR/a && ls $TMPDIR/a"
    )
    assert bench.call("alice", "Read", file_path=allowed.text.strip()).text == "     1\thi"
    assert bench.call("bob", "Bash", command=f"echo x >> {allowed.text}").is_error


@pytest.mark.parametrize("kind", KINDS)
def test_everyday_work_goes_on_inside_the_sandbox(bench, use_sandbox, kind):
    use_sandbox(kind)
    worktree, python = bench.ready("alice", isolation="worktree"), shlex.quote(sys.executable)
    (worktree / "serve.py").write_text(
        "import http.server, threading, urllib.request\n"
        "server = http.server.HTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler)\n"
        "threading.Thread(target=server.handle_request).start()\n"
        "print(urllib.request.urlopen(f'http://127.0.0.1:{server.server_port}/README.md').read().decode())\n"
    )
    command = f"git add -A && git commit -qm Serve && {python} -m venv --without-pip .venv && .venv/bin/python serve.py"

    assert "# Shop" in bench.call("alice", "Bash", command=command).text
    assert git(bench.workspace, "log", "-1", "--format=%s", "team/alice") == "Serve"


def test_bubblewrap_also_guards_the_state_gits_config_and_other_worktrees(bench, use_sandbox):
    use_sandbox("bubblewrap")
    workspace, others = bench.workspace, bench.ready("bob", isolation="worktree")
    bench.ready("alice", isolation="worktree")
    targets = [workspace / ".thclaws/settings.json", workspace / ".git/hooks/pre-commit", others / "new"]

    for command in (*(f"touch {target}" for target in targets), "git config core.pager x", "rm .git"):
        assert bench.call("alice", "Bash", command=command).is_error, command
    assert not any(target.exists() for target in targets)
    assert not bench.call("alice", "Bash", command=f"touch {workspace}/contract.md").is_error


@pytest.mark.parametrize("kind", KINDS)
def test_a_command_that_passes_for_reading_is_held_to_that(bench, use_sandbox, kind):
    use_sandbox(kind)
    bench.settings(permissions="plan")
    assert bench.call("alice", "Bash", command="o=--output=written; git diff $o").is_error
    assert not (bench.workspace / "written").exists()
    assert "On branch main" in bench.call("alice", "Bash", command="git status").text


def test_with_no_sandbox_status_says_so_and_a_child_that_requires_one_is_refused(bench, use_sandbox):
    use_sandbox("none")
    assert overview(bench.team).sandbox == "none"
    with pytest.raises(ClawsError, match="could not be confined"):
        bench.child("alice", require_sandbox=True)


def test_a_child_that_requires_the_sandbox_runs_nothing_once_it_is_off(bench, use_sandbox):
    use_sandbox("landlock")
    child = bench.child("alice", require_sandbox=True)
    bench.settings(bash={"sandbox": "off"})
    assert "on condition" in bench.call(child, "Bash", command="ls").text


def test_a_command_that_cannot_write_gits_config_is_told_of_the_sandbox(bench, use_sandbox):
    use_sandbox("bubblewrap")
    bench.settings(permissions="auto")
    said = bench.call("alice", "Bash", command="git config user.name Alice").text
    assert "could not write config file" in said and "If the sandbox stopped this" in said
