"""The user's stash and branches are not a teammate's to change, nor the lead's while it leads."""

import pytest

from claws_tui.state.roster import TeamState, info_file
from claws_tui.team.core.settings import store_options
from tests.harness import git
from tests.policy.commands import table
from tests.policy.test_role_guards import let_through, refused

STASH = table(r"""
git stash
git stash -u
git stash -m list
git stash push -- a.py
git stash save work
git stash pop
git stash apply
git stash apply 'stash@{1}'
git stash apply 0
git stash drop
git stash clear
git stash store abc1234
git stash branch old
git stash $verb
git shelve
env bash -c 'git -C . stash'
cd "$(git rev-parse --show-toplevel)" && git stash
git merge --autostash main
git -c merge.autoStash=true merge main
git pull --autostash
git update-ref -d refs/stash
git reflog delete 'stash@{0}'
git reflog expire --expire=now --all
""")
OTHER_BRANCHES = table(r"""
git branch -f feature HEAD
git branch -D feature
git branch -d feature
git branch --delete team/bob
git branch -m feature old
git branch -M mine
git branch -C main feature
git branch --merged | xargs git branch -d
git update-ref refs/heads/feature HEAD
git update-ref -d refs/heads/feature
git update-ref --stdin
git symbolic-ref HEAD refs/heads/feature
git switch feature
git switch -C feature
git checkout feature
git checkout feature --
git checkout -B feature
git checkout "$branch"
git rebase main feature
git rebase --update-refs main
git push . HEAD:feature
git push "$THCLAWS_PROJECT_ROOT" :refs/heads/feature
git fetch . HEAD:feature
git fetch origin '+refs/heads/*:refs/heads/*'
git pull origin main:feature
git worktree add $TMPDIR/x feature
git worktree add $TMPDIR/feature
git worktree add -B feature $TMPDIR/x
git filter-branch -- --all
git -C "$THCLAWS_PROJECT_ROOT/.worktrees/bob" commit -am Mine
""")
ONLY_IN_OWN_WORKTREE = table(r"""
git reset --soft HEAD~1
git reset main
git commit --amend --no-edit
git rebase main
git pull --rebase
git update-ref HEAD HEAD~
git checkout -
git checkout --detach feature
git checkout HEAD~1
git checkout release-1.x
git checkout -b release/1.x main
git checkout -b "fix-$(date +%s)"
git switch -c next
git switch team/alice
git checkout -B team/alice
git bisect start
""")
ANYWHERE = table(r"""
git stash list && git stash show -p
git stash create
git stash --help
git branch scratch && git branch -D scratch
git branch --contains feature
git symbolic-ref --short HEAD
git reflog show stash
git merge feature
git commit -m 'git stash'
git reset HEAD
git reset README.md
git reset feature -- README.md
git fetch origin main
git fetch origin '+refs/heads/*:refs/remotes/origin/*'
git push origin HEAD:feature
git worktree add --detach $TMPDIR/x feature
git clone . $TMPDIR/copy && cd $TMPDIR/copy && git switch feature && git stash
""")


@pytest.fixture
def bench(bench):
    store_options(bench.team, {"acceptAll": True, "permissions": "auto"})
    git(bench.workspace, "branch", "feature")
    git(bench.workspace, "update-ref", "refs/remotes/origin/release-1.x", "HEAD")
    git(bench.workspace, "config", "alias.shelve", "stash push")
    for name in ("alice", "bob"):
        bench.ready(name, isolation="worktree")
    bench.ready("carol")
    return bench


def test_a_teammate_with_only_new_files_does_not_pop_the_users_stash(bench):
    bench.write("README.md", "the user's experiment\n")
    git(bench.workspace, "stash")
    stashed = git(bench.workspace, "rev-parse", "stash")
    bench.write(".worktrees/alice/new.py")

    result = bench.call("alice", "Bash", command="git stash; true; git stash pop")

    assert result.is_error and "temporary commit" in result.text
    assert git(bench.workspace, "rev-parse", "stash") == stashed
    assert git(bench.team.worktree("alice"), "status", "--porcelain") == "?? new.py"


@pytest.mark.parametrize("name", ["lead", "alice", "carol"])
def test_the_stash_and_other_branches_are_refused(bench, name):
    for actor in (name, bench.child(name)):
        assert let_through(bench, actor, STASH + OTHER_BRANCHES) == []
    assert refused(bench, name, ANYWHERE) == {}


def test_only_a_worktree_of_ones_own_may_be_switched_or_rewritten(bench):
    for actor in ("alice", bench.child("alice")):
        assert refused(bench, actor, [*ONLY_IN_OWN_WORKTREE, "git checkout feature README.md"]) == {}
    for actor in ("lead", "carol"):
        assert let_through(bench, actor, ONLY_IN_OWN_WORKTREE) == []
    in_shared_tree = [f"cd ../.. && {each}" for each in (*ONLY_IN_OWN_WORKTREE, "git commit -am Mine", "git merge x")]
    assert let_through(bench, "alice", in_shared_tree) == []


def test_a_repository_inside_a_teammates_worktree_is_its_own(bench):
    git(bench.team.worktree("alice"), "init", "--quiet", "fixture")
    assert refused(bench, "alice", ["git -C fixture stash", "cd fixture && git switch feature"]) == {}


def test_the_lead_alone_and_the_users_sub_agent_are_not_held(bench):
    assert refused(bench, bench.child("user"), ["git stash", "git switch feature"]) == {}
    info_file(bench.team).update(state=TeamState.DISBANDED)
    assert refused(bench, "lead", STASH + OTHER_BRANCHES) == {}
