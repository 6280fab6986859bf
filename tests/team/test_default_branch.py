from claws_tui.repo import default_branch, git


def test_the_default_branch_is_the_remotes_then_the_configured_one_then_main_or_master(workspace):
    git.run(workspace, "switch", "-c", "feature")
    assert default_branch.name(workspace) == "main"
    git.run(workspace, "branch", "-m", "main", "master")
    assert default_branch.name(workspace) == "master"
    git.run(workspace, "config", "init.defaultBranch", "trunk")
    assert default_branch.name(workspace) == "master"
    git.run(workspace, "branch", "trunk")
    assert default_branch.name(workspace) == "trunk"
    git.run(workspace, "update-ref", "refs/remotes/origin/release/2", "HEAD")
    git.run(workspace, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/2")
    assert default_branch.name(workspace) == "release/2"


def test_a_repository_may_have_no_default_branch(workspace, tmp_path):
    git.run(workspace, "branch", "-m", "main", "work")
    assert default_branch.name(workspace) is None
    assert default_branch.name(tmp_path) is None
