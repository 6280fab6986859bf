"""Each checkout has an environment of its own, and a check sees that checkout's code."""

import json
import os
import threading

import pytest

from claws_tui.errors import ClawsError
from claws_tui.state import events
from claws_tui.state.folder import team_in
from claws_tui.team.checkouts import provision
from claws_tui.team.execution import commands
from claws_tui.team.execution.commands import NO_PROGRESS, Progress
from tests.harness import git
from tests.project import samples
from tests.team.shop import Shop, commit, head, on_disk, outcomes, settings, write

KINDS = ("venv", "installed_copy", "uv", "poetry", "npm", "pnpm", "yarn", "cargo", "go", "make")


def hired(shop, name):
    folder = shop.hire(name)
    assert provision.set_up(shop.team, name, NO_PROGRESS) is None
    return folder


def bash(shop, name, command):
    finished = commands.run(shop.team, name, command, shop.team.worktree(name))
    assert finished.ok, finished.output
    return finished.output.strip()


def activate(shop, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(shop.root / ".venv"))
    monkeypatch.setenv("PATH", f"{shop.root}/.venv/bin:{os.environ['PATH']}")


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_settings_broken_work_is_refused_and_sound_work_merges_checked(shop, kind):
    sample = getattr(samples, kind)(shop.root)
    alice = hired(shop, "alice")
    shown = []
    with pytest.raises(ClawsError, match="stays open") as refusal:
        shop.do("alice", sample.broken)
    assert f"`{sample.check}` failed (exit status" in str(refusal.value)
    assert not commands.run(shop.team, "alice", sample.check, alice).ok

    write(alice, sample.sound)
    shop.complete("alice", "1")
    shop.branch("bob", {"other.txt": "o\n"})
    report = shop.merge(progress=Progress(on_output=shown.append))
    assert [each.checked for each in report.branches] == [True, True]
    # Nothing was installed: what the user had was enough.
    assert next(line for line in shown if line.startswith(b"$ ")) == f"$ {sample.check}\n".encode()
    assert git(alice, "status", "--porcelain") == ""
    before = head(shop.root)
    commit(alice, sample.broken)
    assert outcomes(shop.merge("alice")) == {"alice": "check failed"}
    assert head(shop.root) == before


@pytest.mark.parametrize(
    "verify", ["shop-total | grep 3", ". .venv/bin/activate; python -m unittest discover -s tests"]
)
def test_a_written_check_sees_the_checkout_though_the_users_venv_is_active(shop, monkeypatch, verify):
    sample = samples.venv(shop.root)
    activate(shop, monkeypatch)
    monkeypatch.setenv("PYTHONPATH", str(shop.root / "src"))
    settings(verify=verify, detect=False)
    shop.branch("alice", sample.broken)
    shop.branch("bob", sample.sound)
    assert outcomes(shop.merge()) == {"alice": "check failed", "bob": "merged"}


@pytest.mark.parametrize("kind", ["venv", "installed_copy"])
def test_a_check_that_names_the_users_python_never_passes(shop, kind):
    sample = getattr(samples, kind)(shop.root)
    settings(verify='"$THCLAWS_PROJECT_ROOT/.venv/bin/python" -m unittest discover -s tests')
    shop.branch("alice", sample.broken)
    report = shop.merge()
    assert outcomes(report) == {"alice": "check failed"}
    assert f"outside the checkout that it was checking: shop from {shop.root}/" in str(report)


def test_a_package_outside_src_is_checked_in_the_checkout_and_not_as_the_users_installed_copy(shop):
    sample = samples.installed_copy(shop.root)
    (shop.root / "src").rename(shop.root / "lib")
    write(shop.root, {"setup.cfg": "[options]\npackage_dir =\n    =lib\n"})
    samples.commit_all(shop.root)
    shop.branch("alice", {"lib/shop/__init__.py": sample.broken[sample.path]})
    shop.branch("bob", {"b.txt": "b\n"})
    report = shop.merge()
    assert outcomes(report) == {"alice": "check failed", "bob": "merged"}
    assert "4 != 3" in str(report)


def test_a_teammate_gets_the_users_built_packages_and_a_check_does_not(shop):
    samples.npm(shop.root)
    git(shop.root, "mv", "packages/prices/index.js", "packages/prices/source.js")
    build = "mkdir -p dist && cp source.js dist/index.js"
    prices = {"name": "@shop/prices", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": build}}
    write(shop.root, {"packages/prices/package.json": json.dumps(prices), ".gitignore": "node_modules/\ndist/\n"})
    samples.commit_all(shop.root)
    samples.run(shop.root / "packages/prices", "sh", "-c", build)
    hired(shop, "alice")
    assert bash(shop, "alice", "node packages/app/t.js && echo fine") == "fine"

    settings(verify="node packages/app/t.js")
    with pytest.raises(ClawsError, match="Cannot find module"):
        shop.do("alice", {"packages/prices/source.js": "module.exports = 4\n"})


def test_a_check_with_the_users_node_modules_never_passes(shop):
    sample = samples.npm(shop.root)
    settings(worktree={"setup": 'ln -s "$THCLAWS_PROJECT_ROOT/node_modules" node_modules'}, verify=sample.check)
    shop.branch("alice", sample.broken)
    assert f"@shop/prices from {shop.root}/packages/prices" in str(shop.merge())


def test_a_renamed_workspace_package_is_not_found_under_its_old_name_in_the_users_checkout(shop):
    samples.npm(shop.root)
    alice = hired(shop, "alice")
    (alice / "node_modules/@shop/prices").unlink()
    assert not commands.run(shop.team, "alice", "node packages/app/t.js", alice).ok


@pytest.mark.parametrize("sandbox", ["workspace", "off"])
@pytest.mark.parametrize("install", ["pip install -e . tax", "uv pip install -e . tax"])
def test_what_a_teammate_installs_stays_in_its_worktree(shop, monkeypatch, install, sandbox):
    samples.uv(shop.root)
    activate(shop, monkeypatch)
    settings(bash={"sandbox": sandbox})
    before = on_disk(shop.root)
    alice = hired(shop, "alice")
    bash(shop, "alice", install)
    assert (
        bash(shop, "alice", "python -B -c 'import shop, tax; print(shop.__file__)'") == f"{alice}/src/shop/__init__.py"
    )
    assert on_disk(shop.root) == before


def test_a_worktrees_command_cannot_write_the_users_packages(shop):
    samples.npm(shop.root)
    before = on_disk(shop.root)
    alice = hired(shop, "alice")
    bash(shop, "alice", "echo changed >> node_modules/.package-lock.json")
    assert "Read-only" in commands.run(shop.team, "alice", "touch ../../node_modules/x", alice).output
    assert on_disk(shop.root) == before


def test_a_new_dependency_is_installed_for_the_check_for_the_next_task_and_after_the_merge(shop):
    sample = samples.venv(shop.root)
    hired(shop, "alice")
    hired(shop, "bob")
    uses_tax = {sample.path: "import tax\n" + sample.text}
    with pytest.raises(ClawsError, match="No module named 'tax'"):
        shop.do("alice", uses_tax)
    write(shop.team.worktree("alice"), {"pyproject.toml": samples.pyproject("no-such-package")})
    with pytest.raises(ClawsError, match=r"(?s)its set-up failed.*no-such-package"):
        shop.complete("alice", "1")
    write(shop.team.worktree("alice"), {"pyproject.toml": samples.pyproject("tax")})
    shop.complete("alice", "1")

    shop.start("bob", second := shop.task("bob", after=["1"]))
    assert provision.checkout_of(shop.team, "bob").may_be_stale()
    assert "dependencies changed" in provision.set_up(shop.team, "bob", NO_PROGRESS)
    assert bash(shop, "bob", "shop-total") == "3"
    # The user's manifest now names a package that their environment lacks.
    assert shop.merge("alice").ok
    write(shop.team.worktree("bob"), {"b.txt": "b\n"})
    shop.complete("bob", second)
    assert shop.details(second).checked


def test_a_project_that_the_user_never_installed_is_installed_in_the_checkout(shop):
    sample = samples.npm(shop.root)
    samples.run(shop.root, "rm", "-r", "node_modules")
    alice = hired(shop, "alice")
    assert (alice / "node_modules/@shop/prices").resolve() == alice / "packages/prices"
    assert shop.details(shop.do("alice", sample.sound)).checked
    assert not (shop.root / "node_modules").exists()


def test_a_written_set_up_may_make_its_own_venv(shop, monkeypatch):
    sample = samples.uv(shop.root)
    activate(shop, monkeypatch)
    settings(worktree={"setup": "uv venv && uv pip install -e ."}, verify=".venv/bin/shop-total | grep 3")
    before = on_disk(shop.root)
    shop.branch("alice", sample.broken)
    shop.branch("bob", {"b.txt": "b\n"})
    assert outcomes(shop.merge()) == {"alice": "check failed", "bob": "merged"}
    assert on_disk(shop.root) == before | {"b.txt": b"b\n"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_worktreeinclude_names_ignored_files_to_copy(shop, encoding):
    include = ".env*\r\n# Certificates\r\ncerts/\r\n!.env.live\r\nnotes.txt\r\nclé\\ \r\n".encode(encoding)
    commit(shop.root, {".gitignore": ".env*\ncerts/\nlogs/\ncl*\n", ".worktreeinclude": include})
    write(shop.root, dict.fromkeys([".env", "api/.env.test", ".env.live", "certs/a.pem", "logs/a", "notes.txt"], "x"))
    write(shop.root, {"clé ": "x"})
    copied = set(on_disk(hired(shop, "alice"))) - {"README.md", ".gitignore", ".worktreeinclude"}
    assert copied == {".env", "api/.env.test", "certs/a.pem", "clé "}


def test_an_interrupted_set_up_is_reported_and_run_again(shop):
    settings(worktree={"setup": "echo started; test -e go || sleep 600"})
    alice = shop.hire("alice")
    cancel = threading.Event()
    progress = Progress(cancel, lambda chunk: chunk == b"started\n" and cancel.set())
    assert "not set up" in provision.set_up(shop.team, "alice", progress)
    assert events.recent(shop.team)[-1].kind == "worktree.failed"
    write(alice, {"go": ""})
    shown = []
    assert provision.set_up(shop.team, "alice", Progress(on_output=shown.append)) is None
    assert b"started\n" in shown


def test_a_moved_workspace_gets_new_environments(shop):
    samples.npm(shop.root)
    hired(shop, "alice")
    moved = Shop(team_in(shop.root.rename(shop.root.with_name("moved"))))
    hired(moved, "alice")
    assert bash(moved, "alice", "node packages/app/t.js && echo fine") == "fine"
