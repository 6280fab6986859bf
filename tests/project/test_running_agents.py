"""`claws init`, `claws run` and RunCheck, with real agents on a project that has no settings."""

import json
import shutil
import sys

import pytest

from claws_tui.shell import sandbox
from claws_tui.state import checks
from tests.harness import git, require, use, wait_for
from tests.project import samples
from tests.team.shop import commit, write


def test_a_run_with_no_settings_refuses_broken_work_and_merges_the_fix_checked(claws, model):
    require(sandbox.available() == sandbox.BUBBLEWRAP, "detected commands run only in a sandbox")
    sample = samples.venv(claws.workspace)
    model.script(
        "lead",
        [
            use("SpawnTeammate", name="alice", isolation="worktree"),
            use("TeamTaskCreate", subject="Add", description="Add it up", owner="alice"),
        ],
        "Waiting.",
        use("TeamMerge"),
    )
    complete = use("TeamTaskComplete", task_id="1")
    model.script(
        "alice",
        [use("Edit", file_path=sample.path, old_string="3", new_string="4"), complete],
        [use("Edit", file_path=sample.path, old_string="4", new_string="1 + 2"), complete],
    )
    report = claws.json("run", "Add it up")

    model.heard("alice", "4 != 3")
    assert [(task["checked"], task["merged"]) for task in report["tasks"]] == [(True, True)]
    told = model.request("alice", 1).system
    assert f"The project's check is `{sample.check}`" in told
    assert "its own .venv" in told
    assert f"Run {claws.workspace}/.venv/bin/python" in model.request("lead", 1).system
    assert "src/shop/_version.py" in told
    assert samples.run(claws.workspace, ".venv/bin/shop-total") == "3"


def test_the_detected_check_is_tried_in_the_background_while_a_teammate_works(shop, claws, model, tmp_path):
    commit(claws.workspace, {"Makefile": f"test:\n\tuntil [ -e {tmp_path}/go ]; do sleep 0.02; done\n"})
    claws("spawn", "alice", "--isolation", "worktree", "--prompt", "Hello")
    model.request("alice", 1)
    assert checks.baseline_file(claws.team).read() is None
    (tmp_path / "go").touch()
    wait_for(lambda: checks.baseline_file(claws.team).get().ok)


def test_a_blockers_new_manifest_sets_the_next_teammate_up_before_its_turn(shop, claws, model):
    claws.settings(worktree={"setup": "cat requirements.txt > installed || true"})
    shop.hire("alice")
    claws("spawn", "bob", "--isolation", "worktree")
    claws.wait_state("bob", "idle")
    model.script("bob", use("Bash", command="printf '\\033[1m'; cat installed"))
    shop.task("bob", after=[shop.do("alice", {"requirements.txt": "tax\n"})])
    assert "dependencies changed" in model.request("bob", 1).new_text
    assert model.request("bob", 2).results == ["tax\n"]


def test_the_lone_lead_checks_its_uncommitted_work_and_its_own_command_passes_the_gate_of_bash(shop, claws, model):
    sample = samples.make(claws.workspace)
    claws.settings(teamEnabled=False, permissions={"deny": ["Bash(rm *)"]})
    write(claws.workspace, sample.broken)
    calls = [use("RunCheck", **given) for given in ({}, {"command": "cat total"}, {"command": "rm total"})]
    model.script("lead", calls)
    claws("send", "lead", "Check it.")
    standard, own, denied = model.request("lead", 2).results
    assert standard.startswith("The check `make check` failed (exit status 2) on the work so far.")
    assert own.endswith("passed on the work so far.\n\n4")
    assert "The rule Bash(rm *) denies this" in denied
    assert not checks.check_file(claws.team, "lead").get().ok
    assert git(claws.workspace, "status", "--porcelain") == "M total"


def test_in_ask_mode_a_detected_check_waits_for_approval_and_an_agent_without_bash_has_none(shop, claws, model):
    samples.make(claws.workspace)
    write(claws.workspace, {".claude/agents/bob.md": "---\nname: bob\ndescription: Reads\ntools: Read\n---\nRead."})
    claws.settings(permissions="ask")
    model.script("lead", use("RunCheck"))
    claws("send", "lead", "Check it.")
    (request,) = wait_for(lambda: claws.json("approvals"))
    assert request["summary"] == "Run: make check"
    claws("approve", request["id"])
    model.heard("lead", "passed on the work so far")
    claws("spawn", "bob", "--prompt", "Hello")
    assert "RunCheck" not in [tool["name"] for tool in model.request("bob", 1).body["tools"]]


def test_init_tries_saves_and_trusts_only_what_it_found(claws):
    sample = samples.npm(claws.workspace)
    path = claws.workspace / ".thclaws/settings.json"
    write(claws.workspace, {path: '// Ours\n{"permissions": {"allow": ["Bash(*)"]}}'})
    before = path.read_text()
    shown = claws("init", "--dry-run").stdout
    assert "Node with npm" in shown
    assert sample.check in shown
    assert path.read_text() == before

    result = claws.json("init")

    assert (result["passed"], result["saved"], result["verify"]) == (True, True, sample.check)
    saved = json.loads(path.read_text().removeprefix("// Ours"))
    assert (saved["verify"], saved["worktree"]["setup"]) == (sample.check, result["setup"])
    assert claws.json("trust", "--list")["untrusted"] == ['.thclaws/settings.json: permissions.allow = ["Bash(*)"]']
    assert not (claws.workspace / ".worktrees").exists()
    assert "have it already" in claws("init").stdout


def test_init_saves_nothing_when_there_is_no_check_or_it_fails(claws):
    assert "No tests were found" in claws("init", status=1).stderr
    commit(claws.workspace, samples.make(claws.workspace).broken)
    assert "Nothing was saved" in claws("init", status=1).stdout
    assert not (claws.workspace / ".thclaws/settings.json").exists()


def test_init_says_where_to_install_a_package_that_the_tests_lack(claws):
    manifest = '[dependency-groups]\ntests = ["pytest", "absent"]\n'
    commit(claws.workspace, {"pyproject.toml": manifest, "tests/test_a.py": "import absent\n"})
    said = claws("init", status=1, env={"VIRTUAL_ENV": sys.prefix}).stdout
    assert "No module named 'absent'" in said
    assert "install the project's test dependencies in your checkout" in said


def test_init_names_the_uncommitted_files_that_its_failed_check_lacked(claws):
    write(claws.workspace, {"Makefile": "test:\n\ttrue\n"})
    assert "lacks your uncommitted changes to: Makefile." in claws("init", status=1).stdout


@pytest.mark.parametrize(
    ("name", "text"), [("package.json", '{"scripts": {"test": "true"},\n}'), ("pyproject.toml", "```toml\n[project]\n")]
)
def test_init_names_a_manifest_that_it_cannot_read(claws, name, text):
    commit(claws.workspace, {name: text})
    (problem,) = claws.json("init", "--dry-run")["problems"]
    assert problem.startswith(f"{name} is not valid: ")
    assert "line" in problem
    assert problem in claws("init", status=1).stderr


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("uv", {"pyproject.toml": "", "uv.lock": "", "test_a.py": ""}),
        ("poetry", {"pyproject.toml": "", "poetry.lock": "", "test_a.py": ""}),
        ("pnpm", {"package.json": '{"scripts": {"test": "true"}}', "pnpm-lock.yaml": ""}),
        ("cargo", {"core/Cargo.toml": ""}),
    ],
)
def test_init_names_a_tool_that_the_project_uses_and_the_machine_lacks(claws, tmp_path, tool, files):
    commit(claws.workspace, files)
    programs = tmp_path / "programs"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    said = claws("init", "--dry-run", env={"PATH": str(programs)}).stdout
    assert f"This project uses {tool}, which is not on your PATH." in said

    (programs / tool).symlink_to(shutil.which("true"))
    assert "PATH" not in claws("init", "--dry-run", env={"PATH": str(programs)}).stdout
