"""The user's `git clean -fdx` and `git stash --all` leave the state folder and the worktrees alone."""

import shutil

import pytest

from claws_tui.config.enums import Level
from claws_tui.state import checkouts, tasks
from claws_tui.state.folder import find_workspace, make_private_folder, team_at, team_in
from claws_tui.state.levels import FileLevels, file_levels_file
from claws_tui.team.core import supervision
from tests.harness import git, use
from tests.team.shop import Shop, on_disk, settings, write

SWEEPS = [("clean", "-fdx"), ("clean", "-fdX"), ("stash", "--all")]


def assert_git_sees_nothing(workspace):
    assert git(workspace, "status", "--porcelain") == ""
    git(workspace, "add", "-A")
    assert git(workspace, "status", "--porcelain") == ""


def assert_survives(workspace, folders, sweep=SWEEPS[0]):
    before = [on_disk(folder) for folder in folders]
    assert all(before)
    assert_git_sees_nothing(workspace)
    git(workspace, *sweep)
    assert [on_disk(folder) for folder in folders] == before
    assert_git_sees_nothing(workspace)


@pytest.mark.parametrize("sweep", SWEEPS)
def test_state_and_worktrees_survive(team, sweep):
    named = team_in(team.workspace, "other")
    Shop(named).task()
    shop = Shop(team)
    write(alice := shop.hire("alice"), {"draft.txt": "d\n"})
    shop.start("alice", task := shop.task("alice"))
    make_private_folder(team.workspace, history := team.path.parent / "history")
    write(history, {"1.json": "{}"})

    assert_survives(team.workspace, [team.path, named.path, history, alice], sweep)

    assert "Its work is commit" in shop.complete("alice", task)


def test_a_running_team_goes_on(claws, model):
    claws("spawn", "alice", "--isolation", "worktree", "--prompt", "Remember the walrus")
    model.request("alice", 1)
    claws.settle()
    before = claws.transcript("alice")

    git(claws.workspace, "clean", "-fdx")

    assert claws.transcript("alice") == before
    model.script("alice", use("Bash", command="echo a > a.txt && git add -A && git commit -m Add"))
    claws("send", "alice", "Go on")
    assert "walrus" in model.request("alice", 3).everything
    assert git(claws.workspace, "show", "team/alice:a.txt") == "a"
    assert_git_sees_nothing(claws.workspace)


@pytest.mark.parametrize("place", [".thclaws/team", "my [team]"])
def test_a_team_folder_elsewhere_in_the_workspace_survives(team, place):
    other = team_at(team.workspace / place, team.workspace)
    Shop(other).task()
    assert_survives(team.workspace, [other.path])


def test_a_team_folder_that_holds_the_users_files_is_not_hidden(team):
    write(team.workspace, {"notes/plan.md": "mine\n"})
    team_at(team.workspace / "notes", team.workspace).prepare()
    assert "notes/plan.md" in git(team.workspace, "status", "--porcelain", "-uall")


def test_a_workspace_that_is_a_linked_worktree_keeps_its_state(team, tmp_path):
    git(team.workspace, "worktree", "add", "--quiet", "--detach", linked := tmp_path / "linked")
    (team.workspace / ".git/info/exclude").write_text("")
    Shop(team_in(linked)).task()
    assert_survives(linked, [team_in(linked).path])


def test_a_folder_that_becomes_a_repository_later_keeps_its_state(tmp_path):
    team = team_in(tmp_path / "plain")
    Shop(team).task()
    git(team.workspace, "init", "--quiet")
    assert_git_sees_nothing(team.workspace)
    git(team.workspace, "clean", "-fdx")
    Shop(team).task()
    assert len(tasks.all_tasks(team)) == 2
    assert_survives(team.workspace, [team.path])


def test_an_older_team_is_protected_once_it_starts(team):
    Shop(team).task()
    checkouts.prepare(team)
    installations = checkouts.installations_file(team)
    installations.write(checkouts.Installations())
    for folder in (team.path, installations.path.parent):
        shutil.rmtree(folder / ".git")
    (team.workspace / ".git/info/exclude").write_text("")

    supervision.want_running(team, "lead")

    assert_survives(team.workspace, [team.path, installations.path.parent])


def test_the_levels_of_classified_files_survive(team):
    settings(classification={"paths": {"hr/": "CONFIDENTIAL"}})
    supervision.want_running(team, "lead")
    marks = file_levels_file(team).write(FileLevels(paths={"notes.md": Level.CONFIDENTIAL}))
    assert_survives(team.workspace, [team.path.parent])
    assert file_levels_file(team).get() == marks


def test_the_marker_is_not_taken_for_a_workspace(team):
    team.prepare()
    assert find_workspace(team.path / "tasks") == team.workspace
