"""Git before 2.38, which cannot merge without a checkout. CI also runs all of tests/team with git 2.34."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from claws_tui.errors import ClawsError
from claws_tui.repo import git_version, trees, worktrees
from tests.harness import git, make_repository, processes_under
from tests.team.shop import commit

LINES = "".join(f"{number}\n" for number in range(20))


@pytest.fixture
def old_git(monkeypatch):
    monkeypatch.setattr(git_version, "installed", lambda: (2, 34))


def diverge(workspace, base, ours, theirs):
    """Commits `base`, then `theirs` on the branch of that name, and `ours` on main."""
    commit(workspace, base, "Base")
    git(workspace, "switch", "--quiet", "--create", "theirs")
    commit(workspace, theirs, "Theirs")
    git(workspace, "switch", "--quiet", "main")
    commit(workspace, ours, "Ours")


def everything_but_objects(workspace):
    paths = (path for path in workspace.rglob("*") if path.is_file() and "objects" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.name != "scratch-merge.lock"}


def test_a_clean_merge_gives_gits_own_tree_and_leaves_nothing_behind(workspace, old_git):
    base = {"a.txt": LINES, "docs/.gitattributes": "log merge=union\n", "docs/log": "start\n"}
    ours = {"a.txt": f"top\n{LINES}", "docs/log": "start\nours\n"}
    diverge(workspace, base, ours, {"a.txt": f"{LINES}end\n", "docs/log": "start\ntheirs\n", "new/b.txt": "b\n"})
    (workspace / "a.txt").write_text("not committed\n")
    before = everything_but_objects(workspace)

    with ThreadPoolExecutor() as pool:
        (merged,) = set(pool.map(lambda _: trees.merge(workspace, "HEAD", "theirs"), range(4)))

    assert everything_but_objects(workspace) == before
    git(workspace, "checkout", "a.txt")
    git(workspace, "merge", "--quiet", "--no-edit", "theirs")
    assert merged == trees.MergeResult(git(workspace, "rev-parse", "HEAD^{tree}"), ())
    assert trees.merge(workspace, "HEAD", "theirs") == merged == trees.merge(workspace, "theirs", "HEAD")


def test_conflicts_are_named_and_marked_whatever_the_users_settings(workspace, old_git):
    diverge(workspace, {"a b.txt": "base\n"}, {"a b.txt": "ours\n"}, {"a b.txt": "theirs\n", "c.txt": "c\n"})
    for setting in ("rerere.enabled true", "merge.ff only", "merge.verifySignatures true", "pull.twohead ours"):
        git(workspace, "config", *setting.split())
    before = everything_but_objects(workspace)

    merged = trees.merge(workspace, "main", "theirs")

    assert merged.conflicts == ("a b.txt",)
    assert "ours\n=======\ntheirs" in git(workspace, "show", f"{merged.tree}:a b.txt")
    assert git(workspace, "show", f"{merged.tree}:c.txt") == "c"
    assert everything_but_objects(workspace) == before


def test_a_submodule_that_both_sides_moved_takes_the_later_commit(workspace, tmp_path, old_git):
    library = make_repository(tmp_path / "library")
    git(workspace, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(library), "library")
    git(workspace, "commit", "--quiet", "-m", "Add the library")
    base = git(workspace, "rev-parse", "HEAD")
    for branch in ("earlier", "later"):
        git(workspace, "switch", "--quiet", "--create", branch, base)
        commit(workspace / "library", {branch: "x\n"}, branch)
        git(workspace, "commit", "--quiet", "--all", "-m", branch)

    assert trees.merge(workspace, "earlier", "later") == trees.MergeResult(
        git(workspace, "rev-parse", "later^{tree}"), ()
    )


def test_unrelated_histories_are_refused_and_a_killed_merges_files_are_cleared(workspace, old_git):
    leftover = workspace / ".git/claws/scratch-merge/killed"
    leftover.mkdir(parents=True)
    stranger = trees.temp_commit(workspace, "HEAD^{tree}", [], "Unrelated")
    with pytest.raises(ClawsError, match="unrelated histories"):
        trees.merge(workspace, "main", stranger)
    assert not leftover.parent.exists()


def test_checkouts_are_listed_even_with_a_newline_in_a_path(workspace):
    odd = workspace.parent / "two\nlines"
    detached = workspace.parent / "detached"
    git(workspace, "worktree", "add", "--quiet", "--lock", "-b", "odd", str(odd))
    git(workspace, "worktree", "add", "--quiet", "--detach", str(detached))
    assert worktrees.checkouts(workspace) == {workspace: "main", odd: "odd", detached: None}


@pytest.mark.parametrize(
    "command", [("run", "Build it"), ("create", "shop"), ("spawn", "alice", "--isolation", "worktree"), ("doctor",)]
)
def test_an_older_git_is_refused_before_any_agent_starts(claws, model, tmp_path, command):
    wrapper = tmp_path / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *--version) echo git version 2.30.2;; *) exec {shutil.which("git")} "$@";; esac\n'
    )
    wrapper.chmod(0o755)

    done = claws(*command, status=1, env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"})

    assert "too old" in done.stdout + done.stderr and "2.34 or later" in done.stdout + done.stderr
    assert not model.requests and not processes_under(tmp_path)
    assert not (claws.workspace / ".worktrees").exists()
