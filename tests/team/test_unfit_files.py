"""What is committed for a teammate leaves out likely secrets, environments and large files, and names them."""

import subprocess

import pytest

from claws_tui.errors import ClawsError
from claws_tui.repo import unfit_files
from claws_tui.repo.unfit_files import Reason, UnfitFile
from claws_tui.team.checkouts import build_artifacts
from claws_tui.team.checks import work_so_far
from claws_tui.team.execution.commands import NO_PROGRESS
from tests.harness import git
from tests.team.shop import LINES, commit, head, on_disk, settings, write

LARGE = b"x" * 10_000_001
UNFIT = {
    ".env.local": "KEY=1\n",
    "env [3.12]/pyvenv.cfg": "home = /usr\n",
    "env [3.12]/lib/site.py": "installed\n",
    "data/dump.bin": LARGE,
}
NAMED = ".env.local (likely a secret), data/dump.bin (over 10 MB), env [3.12]/ (an environment or a cache)"


def tracked(folder, revision="HEAD"):
    return set(git(folder, "ls-tree", "-r", "--name-only", revision).split("\n"))


def is_stored(folder, path):
    object_id = git(folder, "hash-object", "--", path)
    return subprocess.run(["git", "cat-file", "-e", object_id], cwd=folder, check=False).returncode == 0


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([".env", "a/.ENV.production", "prod.env", "id_rsa", "a/tls.key", ".npmrc", ".aws/credentials"], Reason.SECRET),
        ([".env.example", ".env.local.sample", "template.env", "id_rsa.pub", "credentials.py", "env/a.py"], None),
        (["target/a.rs", "lib/a.py", "credentials/store.py"], None),
    ],
)
def test_files_are_told_by_name(shop, files, expected):
    write(shop.root, dict.fromkeys(files, "x"))
    assert unfit_files.find(shop.root, files) == [UnfitFile(path, expected) for path in sorted(files) if expected]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a/conda/conda-meta/history", "a/conda/bin/python", "a/main.py"], ["a/conda/"]),
        ([".venv/bin/python", ".venv/lib/cacert.pem"], [".venv/"]),
        (["Cargo.toml", "target/debug/app"], ["target/"]),
        (["pyvenv.cfg", "bin/python", "lib/site.py", "main.py"], ["bin/", "lib/", "pyvenv.cfg"]),
    ],
)
def test_an_environment_is_named_once(shop, files, expected):
    write(shop.root, dict.fromkeys(files, "x"))
    assert unfit_files.find(shop.root, files) == [UnfitFile(path, Reason.ENVIRONMENT) for path in expected]


@pytest.mark.parametrize("is_staged", [False, True])
def test_a_completion_leaves_them_out_and_names_them(shop, is_staged):
    alice = shop.hire("alice")
    shop.start("alice", task := shop.task("alice"))
    write(alice, {"a.py": "a\n", **UNFIT})
    if is_staged:
        git(alice, "add", "-A")
    else:
        git(alice, "init", "--quiet", "env [3.12]/src/editable")
    before = on_disk(alice)

    said = shop.complete("alice", task)

    assert NAMED in said and "git add PATH" in said
    assert tracked(alice) - tracked(shop.root) == {"a.py"} and on_disk(alice) == before
    assert is_staged or not any(is_stored(alice, path) for path in UNFIT)
    assert build_artifacts.uncommitted(shop.team, "alice") == []


def test_they_keep_no_worktree_from_a_cleanup_and_undo_brings_them_back(shop):
    alice = shop.hire("alice")
    shop.do("alice", {"a.py": "a\n", **UNFIT})
    before = on_disk(alice)
    (result,) = shop.merge(cleanup=True).branches
    assert result.removed and not result.uncommitted and not (shop.root / ".env.local").exists()
    shop.undo()
    assert on_disk(alice) == before


def test_what_the_teammate_commits_itself_stays_and_is_named(shop):
    alice = shop.hire("alice")
    shop.start("alice", task := shop.task("alice"))
    write(alice, {"a.py": "a\n", **UNFIT})
    git(alice, "add", "-A")
    git(alice, "commit", "--quiet", "-m", "Everything")
    commit(shop.root, {".npmrc": "the user's own\n"})

    assert f"Its own commits add what claws would have left out: {NAMED}." in shop.complete("alice", task)
    assert tracked(alice) >= set(UNFIT)
    assert len(unfit_files.among(shop.root, "HEAD", "team/alice")) == 3
    shop.merge()
    assert unfit_files.among(shop.root, "HEAD", "team/alice") == []


def test_a_file_that_the_project_has_may_be_changed_or_moved(shop):
    commit(shop.root, {".npmrc": "a\n", "model.bin": LARGE})
    alice = shop.hire("alice")
    shop.do("alice", {".npmrc": "b\n", "model.bin": None, "assets/model.bin": LARGE})
    assert "Left out" not in shop.said and "Its own" not in shop.said
    assert git(alice, "status", "--porcelain") == ""


def test_a_file_that_a_conflicted_merge_brings_is_kept_in_it(shop):
    alice = shop.branch("alice", {"app.txt": "alice's\n"})
    commit(shop.root, {"app.txt": "the user's\n", ".npmrc": "a\n"})
    shop.start("alice", task := shop.task("alice"))
    write(alice, {"app.txt": "both\n"})
    assert "Left out" not in shop.complete("alice", task)
    assert ".npmrc" in tracked(alice) and head(alice, "HEAD^2") == head(shop.root)


def test_unfinished_work_is_kept_without_them(shop):
    alice = shop.hire("alice")
    write(alice, {"app.txt": LINES + "alice's\n", **UNFIT})
    commit(shop.root, {"app.txt": "the user's\n" + LINES})
    shop.start("alice", shop.task("alice"))
    assert "Keep unfinished work" in git(alice, "log", "--format=%s")
    assert tracked(alice) == tracked(shop.root) and set(UNFIT) <= set(on_disk(alice))


def test_one_that_is_in_the_way_of_a_merge_is_neither_committed_nor_overwritten(shop):
    alice = shop.hire("alice")
    write(alice, {".npmrc": "token\n"})
    before = head(alice)
    commit(shop.root, {".npmrc": "shared\n"})
    told = shop.start("alice", shop.task("alice"))
    assert "would overwrite" in told and ".npmrc" in told
    assert (head(alice), (alice / ".npmrc").read_text()) == (before, "token\n")


def test_the_shared_tree_leaves_them_out_too(shop):
    shop.hire("alice", isolation=None)
    shop.start("alice", task := shop.task("alice"))
    before = tracked(shop.root)
    shop.edit("alice", shop.root, {"a.py": "a\n", **UNFIT})
    assert NAMED in shop.complete("alice", task)
    assert tracked(shop.root) - before == {"a.py"} and set(UNFIT) <= set(on_disk(shop.root))
    assert not any(is_stored(shop.root, path) for path in UNFIT)


@pytest.mark.parametrize("isolation", ["worktree", None])
def test_what_is_checked_is_what_is_committed_and_a_failure_names_the_rest(shop, isolation):
    settings(verify="test -e .env.local")
    folder = shop.hire("alice", isolation)
    shop.start("alice", task := shop.task("alice"))
    shop.edit("alice", folder, {"a.py": "a\n", ".env": "ignored\n", **UNFIT})

    check = work_so_far.check_work(shop.team, "alice", NO_PROGRESS)

    assert not check.ok and NAMED in check.output
    assert tracked(folder, check.commit) - tracked(folder) == {"a.py"}
    with pytest.raises(ClawsError, match=r"stays open.*\.env\.local \(likely a secret\)"):
        shop.complete("alice", task)
