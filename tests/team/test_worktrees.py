"""Worktrees that run, in every kind of repository."""

import shutil
from pathlib import Path

import pytest

from claws_tui.config.team_files import MemberSpec, TeamSpec
from claws_tui.errors import ClawsError
from claws_tui.state.folder import find_workspace, team_in
from claws_tui.team.checkouts import provision
from claws_tui.team.execution import commands
from claws_tui.team.execution.commands import NO_PROGRESS, Progress
from claws_tui.team.execution.ports import port_of
from claws_tui.team.lifecycle import spawning
from claws_tui.team.lifecycle.creation import create_team
from tests.harness import git
from tests.team.shop import Shop, commit, head, on_disk, settings, state_of, write


def test_it_starts_from_head_says_what_it_lacks_and_is_reused(shop):
    write(shop.root, {"app.txt": "edited\n", "new.txt": "n\n"})
    alice = shop.hire("alice")
    assert alice == shop.root / ".worktrees/alice" and git(alice, "branch", "--show-current") == "team/alice"
    assert head(alice) == head(shop.root) and "uncommitted changes to: app.txt, new.txt" in str(shop.spawned)
    assert git(shop.root, "status", "--porcelain") == "M app.txt\n?? new.txt"
    write(alice, {"draft.txt": "d\n"})
    assert shop.hire("alice", isolation=None) == alice and (alice / "draft.txt").exists()


def test_a_plain_folder_gets_a_repository_and_an_empty_first_commit(tmp_path):
    write(folder := tmp_path.resolve() / "plain", {"notes.txt": "n\n"})
    shop = Shop(team_in(folder))
    shop.hire("alice")
    assert git(folder, "ls-tree", "HEAD") == "" and git(folder, "status", "--porcelain") == "?? notes.txt"
    assert "empty first" in str(shop.spawned) and "notes.txt" in str(shop.spawned)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (("branch", "team/alice"), "team/alice exists, and claws did not make it"),
        (("branch", "team"), "a branch called team"),
        (("worktree", "add", "--quiet", "-b", "mine", ".worktrees/alice"), "a worktree that claws did not make"),
        (("init", "--quiet", ".worktrees/alice"), "is not a worktree of claws'"),
    ],
)
def test_a_name_that_is_someone_elses_is_refused(shop, command, words):
    shop.hire("alice")
    shop.merge(cleanup=True)
    git(shop.root, *command)
    refs = git(shop.root, "for-each-ref")
    with pytest.raises(ClawsError, match=words):
        shop.hire("alice")
    assert git(shop.root, "for-each-ref") == refs


@pytest.mark.parametrize("how", ["the folder", "the folder, pruned", "only its link"])
def test_a_worktree_deleted_by_hand_comes_back_with_all_that_was_stored(shop, how):
    alice = shop.branch("alice", {"a.txt": "a\n"})
    if "pruned" not in how:
        git(alice, "switch", "--quiet", "--detach")
        commit(alice, {"detached.txt": "d\n"})
        write(alice, {"staged.txt": "s\n"})
        git(alice, "add", ".")
    if how == "only its link":
        write(alice, {"a.txt": "edited\n"})
    before = state_of(alice)
    (alice / ".git").unlink() if how == "only its link" else shutil.rmtree(alice)
    if "pruned" in how:
        git(shop.root, "worktree", "prune")

    assert "was deleted" in provision.restore(shop.team, "alice")
    assert state_of(alice) == before and provision.restore(shop.team, "alice") is None


def test_a_moved_workspace_keeps_its_worktrees(shop):
    write(shop.hire("alice"), {"draft.txt": "d\n"})
    moved = Shop(team_in(shop.root.rename(shop.root.with_name("moved"))))
    assert git(moved.hire("alice"), "status", "--porcelain") == "?? draft.txt"


def test_copy_brings_only_ignored_files_and_setup_runs_once(shop):
    settings(worktree={"copy": [".env", "build/**", "notes.txt", "../*"], "setup": "echo ready | tee -a build/log"})
    write(shop.root, {".env": "KEY=1\n", "build/deep/lib": "l\n", "notes.txt": "n\n"})
    alice, shown = shop.hire("alice"), []
    assert set(on_disk(alice)) == {"README.md", "app.txt", ".gitignore", ".env", "build/deep/lib"}
    assert "would commit: notes.txt" in str(shop.spawned)
    for _ in range(2):
        assert provision.set_up(shop.team, "alice", Progress(on_output=shown.append)) is None
    assert (alice / "build/log").read_text() == "ready\n" and b"".join(shown).endswith(b"\nready\n")


def test_a_failed_setup_is_reported(shop):
    settings(worktree={"setup": "echo no such package; exit 7"})
    shop.hire("alice")
    told = [provision.set_up(shop.team, "alice", NO_PROGRESS), *shop.mail("lead"), *shop.mail("user")]
    assert len(told) == 3 and all("worktree.setup" in each and "\nno such package" in each for each in told)


def test_each_teammate_has_a_port_of_its_own(shop):
    names = ("lead", "alice", "bob")
    assert len({commands.run(shop.team, name, "echo $CLAWS_PORT", shop.root).output for name in names}) == 3


def with_spaces(workspace, monkeypatch):
    folder = workspace.rename(workspace.with_name("my shop's [é] $HOME"))
    (folder / "deep/er").mkdir(parents=True)
    return find_workspace(folder / "deep/er")


def linked(workspace, monkeypatch):
    git(workspace, "worktree", "add", "--quiet", "-b", "feature", folder := workspace.with_name("linked"))
    return find_workspace(folder)


def with_submodule(workspace, monkeypatch):
    (library := workspace.with_name("library")).mkdir()
    git(library, "init", "--quiet")
    commit(library, {"lib.txt": "l\n"})
    git(workspace, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library, "lib")
    git(workspace, "commit", "--quiet", "-m", "Add the library")
    shutil.rmtree(library)
    return workspace


def with_no_identity(workspace, monkeypatch):
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    return workspace


def from_a_git_alias(workspace, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(workspace / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(workspace / ".git/index"))
    return workspace


@pytest.mark.parametrize("kind", [with_spaces, linked, with_submodule, with_no_identity, from_a_git_alias])
def test_the_whole_round(workspace, monkeypatch, kind):
    shop = Shop(team_in(kind(workspace, monkeypatch)))
    settings(verify="test -e a.txt && { test ! -e lib || test -e lib/lib.txt; }")
    alice, bob = shop.hire("alice"), shop.hire("bob")
    before = state_of(shop.root)
    first = shop.do("alice", {"a.txt": "a\n"})
    shop.start("bob", second := shop.task("bob", after=[first]))
    own_commit = commands.run(shop.team, "bob", "echo b > b.txt && git add b.txt && git commit -m Mine", bob)
    assert own_commit.ok, own_commit.output
    shop.complete("bob", second)
    write(alice, {"draft.txt": "d\n"})
    alices = state_of(alice)

    report = shop.merge(cleanup=True)

    assert all(each.checked and each.removed for each in report.branches), report
    assert set(on_disk(shop.root)) - set(before[2]) == {"a.txt", "b.txt"}
    assert git(shop.root, "status", "--porcelain") == ""
    assert "stay in" not in shop.undo()
    assert (state_of(shop.root), state_of(alice)) == (before, alices)


def test_cleanup_keeps_a_submodule_with_work_of_its_own(workspace, monkeypatch):
    shop = Shop(team_in(with_submodule(workspace, monkeypatch)))
    commit(shop.hire("alice") / "lib", {"lib.txt": "only here\n"})
    assert "exists nowhere else: lib" in str(shop.merge(cleanup=True))


def test_work_in_a_submodule_is_never_passed_over_and_its_commits_reach_the_workspace(workspace, monkeypatch):
    shop = Shop(team_in(with_submodule(workspace, monkeypatch)))
    library = shop.hire("alice") / "lib"
    shop.do("alice", {"lib/lib.txt": "new\n"})
    assert "inside a submodule: lib." in shop.said and "no changes" not in shop.said

    git(library, "commit", "--quiet", "-am", "New")
    shop.do("alice", {})
    settings(verify="grep new lib/lib.txt")
    assert shop.merge().ok


def test_a_sparse_checkout_loses_and_deletes_nothing(shop):
    commit(shop.root, {"here/a": "a\n", "away/b": "b\n"})
    git(shop.root, "sparse-checkout", "set", "here")
    alice = shop.hire("alice")
    shop.do("alice", {"new/c": "c\n"})
    assert git(alice, "show", "--name-only", "--format=") == "new/c"
    assert shop.merge(cleanup=True).branches[0].removed
    shop.undo()
    assert git(alice, "status", "--short") == ""


def test_named_teams_have_their_own_branches_and_undo(shop):
    other = Shop(team_in(shop.root, "web"))
    assert other.branch("alice", {"web.txt": "w\n"}).name == "web.alice"
    shop.branch("alice", {"a.txt": "a\n"})
    other.merge(), shop.merge()
    other.undo()
    assert (shop.root / "a.txt").exists() and not (shop.root / "web.txt").exists()


def test_teammates_of_different_teams_have_different_ports(team):
    teams = [team, *(team_in(team.workspace, key) for key in ("a", "b"))]
    for other in teams[1:]:
        create_team(other, "user", TeamSpec(other.key, (MemberSpec("alice"),)))
    assert [port_of(each, "alice") for each in [*teams, teams[1]]] == [4110, 5110, 6110, 5110]


@pytest.mark.parametrize("cwd", [".git", ".worktrees/alice", ".thclaws"])
def test_a_teammate_cannot_start_in_a_folder_that_is_closed_to_it(shop, cwd):
    shop.hire("alice")
    with pytest.raises(ClawsError, match="git's or claws' own"):
        spawning.spawn(shop.team, "user", MemberSpec("bob", cwd=cwd))


def test_a_worktree_deleted_by_hand_is_set_up_again(shop):
    settings(worktree={"setup": "mkdir build; echo ready > build/log"})
    alice = shop.hire("alice")
    assert provision.set_up(shop.team, "alice", Progress()) is None
    shutil.rmtree(alice)
    provision.restore(shop.team, "alice")
    provision.set_up(shop.team, "alice", Progress())
    assert (alice / "build/log").read_text() == "ready\n"
