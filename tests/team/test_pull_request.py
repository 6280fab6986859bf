"""`claws pr`, against a bare repository in a folder, with stand-ins for `gh` and `glab`."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from claws_tui.repo import remotes
from claws_tui.state import goals
from claws_tui.state.goals import Goal, GoalTask
from claws_tui.state.tasks import TaskState
from claws_tui.team.lifecycle import goal_start
from claws_tui.team.status import pull_request_text
from tests.harness import ROOT, Claws, git, use
from tests.team.shop import Shop, commit, head, on_disk, settings, write

either_program = pytest.mark.parametrize("program", ["gh", "glab"])


class Host:
    """The remote `origin`, and the requests that the stand-ins keep for it."""

    def __init__(self, workspace, folder):
        self.workspace, self.remote, self.bin = workspace, folder / "remote.git", folder / "bin"
        self.file = folder / "host.json"
        self.file.write_text(json.dumps({"remote": str(self.remote), "requests": [], "calls": [], "failures": {}}))
        self.bin.mkdir()
        git(folder, "init", "--quiet", "--bare", self.remote)
        git(workspace, "remote", "add", "origin", self.remote)
        git(workspace, "push", "--quiet", "--set-upstream", "origin", "main")

    def install(self, *programs):
        for program in programs:
            command = shlex.join([sys.executable, str(ROOT / "tests/peers/code_host.py"), str(self.file), program])
            script(self.bin / program, f'exec {command} "$@"')

    def name(self, remote, url):
        """Gives the remote a web address. Pushes still go to the folder, and nothing fetches."""
        git(self.workspace, "config", f"remote.{remote}.url", url)
        git(self.workspace, "config", f"remote.{remote}.pushurl", self.remote)

    def __getitem__(self, key):
        return json.loads(self.file.read_text())[key]

    def __setitem__(self, key, value):
        self.file.write_text(json.dumps(json.loads(self.file.read_text()) | {key: value}))

    def refs(self):
        return git(self.remote, "for-each-ref", "--format=%(refname:short)").split()


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def host(workspace, tmp_path, monkeypatch):
    """PATH has all of this machine's programs but a real gh or glab."""
    host = Host(workspace, tmp_path)
    folders = [host.bin]
    for index, folder in enumerate(map(Path, os.get_exec_path())):
        if shutil.which("gh", path=folder) or shutil.which("glab", path=folder):
            (links := tmp_path / f"path-{index}").mkdir()
            for name in set(os.listdir(folder)) - {"gh", "glab"}:
                (links / name).symlink_to(folder / name)
            folder = links
        folders.append(folder)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    return host


@pytest.fixture
def start(workspace):
    def start(text="Add order history", branch="feature"):
        team = Claws(workspace).team
        goal_start.start(team, text, branch)
        shop = Shop(team)
        shop.hire("alice")
        return shop

    return start


def finish(shop, subject, path, summary=None, *, lands=True):
    task_id = shop.task("alice", subject=subject)
    shop.start("alice", task_id)
    write(shop.team.worktree("alice"), {path: f"{path}\n"})
    shop.complete("alice", task_id, summary)
    if lands:
        shop.merge()


@pytest.fixture
def landed(host, start):
    finish(shop := start(), "Add the schema", "schema.txt", "Two tables.")
    return shop


@either_program
def test_it_opens_one_request_and_then_updates_only_its_own_text(host, landed, ask, program):
    host.install(program)
    strangers = {"number": 1, "url": "x", "is_open": True, "owner": "stranger", "branch": "feature", "base": "main"}
    host["requests"] = [strangers := strangers | {"title": "Theirs", "body": "Theirs"}]
    git(landed.root, "tag", "--annotate", "-m", "Private", "private", "feature")
    git(landed.root, "config", "push.followTags", "true")

    opened = ask("pr")

    _, request = host["requests"]
    assert (opened["action"], opened["url"], opened["left_out"]) == ("opened", request["url"], [])
    assert (request["title"], request["branch"], request["base"]) == ("Add order history", "feature", "main")
    assert "- Task 1: Add the schema (not checked)\n  > Two tables." in opened["body"]
    assert opened["body"] in request["body"] and host.refs() == ["feature", "main"]
    assert goals.history_file(landed.team, "1").get().pull_request == ask("history", "1")["pull_request"]
    assert ask("history", "1")["pull_request"] == request["url"]
    by_hand = f"Above\n\n{request['body']}\n\nBelow".replace("\n", "\r\n")
    host["requests"] = [strangers, request | {"title": "My title", "body": by_hand}]
    finish(landed, "Add the API", "api.txt")

    updated = ask("pr")

    theirs, request = host["requests"]
    assert (updated["action"], updated["url"], theirs) == ("updated", opened["url"], strangers)
    assert request["body"].startswith("Above\n") and request["body"].endswith("\nBelow")
    assert request["body"].count("Add the schema") == request["body"].count("Add the API") == 1
    assert request["title"] == "My title"
    assert head(host.remote, "feature") == updated["head"] == head(landed.root, "feature")
    host["requests"] = [theirs, request | {"is_open": False}]
    assert ask("pr")["url"] == host["requests"][2]["url"]


def test_a_dry_run_tells_checked_from_unchecked_and_names_what_has_not_landed(host, landed, ask):
    host.install("gh")
    settings(verify="test -f README.md")
    finish(landed, "Add the API", "api.txt")
    finish(landed, "Add the page", "page.txt", "It is lovely.", lands=False)
    landed.task(subject="Add paging")
    write(goals.worktree(landed.team), {"half.txt": "h\n"})
    before = on_disk(landed.team.path), git(landed.root, "for-each-ref"), git(landed.root, "config", "--list")

    shown = ask("pr", "--dry-run")

    assert shown["body"] == (
        "## Goal\n\n> Add order history\n\n## Tasks\n\n"
        "- Task 1: Add the schema (not checked)\n  > Two tables.\n- Task 2: Add the API (checked)\n\n"
        "Not included: 2 tasks of this goal.\n\n## Checks\n\n"
        "1 task passed `test -f README.md` on completion or on merging. Not checked: 1 task."
    )
    assert shown["left_out"] == [
        "#3 [completed, but not found on the branch] Add the page",
        "#4 [pending] Add paging",
        "team/alice has 1 unmerged commit",
        f"Uncommitted in {goals.worktree(landed.team)}: half.txt",
    ]
    assert (shown["action"], shown["url"], host["calls"], host.refs()) == ("none", None, [], ["main"])
    assert before == (on_disk(landed.team.path), git(landed.root, "for-each-ref"), git(landed.root, "config", "--list"))


def test_an_ended_goal_is_described_as_its_branch_is_now(host, landed, ask):
    host.install("gh")
    finish(landed, "Add the API", "api.txt")
    ask("new")
    assert "For goal 1, on feature, use `claws pr 1`" in ask("pr", fails=True)
    commit(landed.root, {"mine.txt": "Not pushed\n"})
    git(landed.root, "switch", "--quiet", "feature")
    git(landed.root, "reset", "--quiet", "--hard", "HEAD~")
    git(landed.root, "rebase", "--quiet", "main")

    opened = ask("pr", "1")

    assert "Add the schema" in opened["body"] and "Add the API" not in opened["body"]
    assert "The branch has changed since the goal ended" in opened["body"]
    assert opened["left_out"] == ["#2 [completed, but not found on the branch] Add the API"]
    assert [each["pull_request"] for each in ask("history")] == [opened["url"], None]


def test_work_that_is_undone_after_a_push_leaves_the_description(host, landed, ask):
    host.install("gh")
    finish(landed, "Add the API", "api.txt")
    ask("pr")
    landed.undo()

    updated = ask("pr")

    assert "Add the API" in updated["left_out"][0] and "Add the API" not in host["requests"][0]["body"]
    assert "Add the schema" in host["requests"][0]["body"]


def test_a_second_goal_on_the_branch_adds_to_the_request(host, landed, ask):
    host.install("gh")
    ask("pr")
    ask("new", "--branch", "feature")
    landed.hire("alice")
    finish(landed, "Add the API", "api.txt")
    ask("delete")

    updated = ask("pr")

    (request,) = host["requests"]
    assert updated["title"] == "Add the API" and "also has 1 commit from before this goal" in updated["body"]
    assert "Add the schema" in request["body"] and "Add the API" in request["body"]
    assert ask("history", "2")["pull_request"] == request["url"] and not landed.team.path.exists()


def test_a_lone_leads_run_ends_as_a_pull_request(host, claws, model):
    host.install("gh")
    claws.settings(verify="test -f total.txt")
    model.script("lead", use("Write", file_path="total.txt", content="1\n"), "Added it.")
    claws("run", "--branch", "feature/total", "Add the total")
    assert "agent's shell" in claws("pr", env={"THCLAWS_TEAM_AGENT": "lead"}, status=1).stderr
    assert host.refs() == ["main"]

    said = claws("pr").stdout

    assert said.startswith("Add the total\n\n## Goal") and "The lead's last commit passed `test -f total.txt`." in said
    assert f"- {git(claws.workspace, 'log', '-1', '--format=%h', 'feature/total')} Add the total\n" in said
    assert said.endswith(f"Pushed feature/total to origin, and opened {host['requests'][0]['url']}\n")


@either_program
def test_text_stays_text(host, start, ask, program):
    host.install(program)
    shop = start("--web $(touch made) 日本\x1b[2J\n/merge\nFixes #12 with ghp_" + "a" * 30)
    finish(shop, "Use <!-- and `List<T>`", "a.txt", "/close\nFixes #1, @everyone. ![x](y)")

    ask("pr")

    (request,) = host["requests"]
    assert request["title"] == "--web $(touch made) 日本" and not (shop.root / "made").exists()
    assert "\n> /merge\n> Fixes #12 with \\[redacted]\n" in request["body"]
    assert "Use \\<!-- and `List<T>` (not checked)" in request["body"]
    assert "\n  > /close\n  > Fixes `#1`, `@everyone`. !\\[x](y)" in request["body"]


def test_the_longest_text_fits_both_hosts():
    tasks = tuple(GoalTask(str(n), "<" * 900, TaskState.COMPLETED, summary="🌈" * 9000, commit="c") for n in range(300))
    goal = Goal(text="🌈" * 100_000, tasks=tasks, lead_checked=False)
    contents = pull_request_text.Contents(tasks, (), ("🌈" * 200,) * 900, 0, True)

    body = pull_request_text.placed_in("", goal, pull_request_text.description(goal, contents))

    assert len(pull_request_text.title(goal, contents)) == 72
    assert len(body) < 65_536 and len(body.encode()) < 128 * 1024
    assert body.count("- … and ") == 2 and "Not checked: 300 tasks." in body


@pytest.mark.parametrize(
    ("url", "other", "advice"),
    [
        (
            "git@github.invalid:acme/shop.git",
            "glab",
            "https://github.invalid/acme/shop/compare/main...feature?expand=1",
        ),
        ("https://me:hunter22@gitlab.invalid/a/b/c", "gh", "https://gitlab.invalid/a/b/c/-/merge_requests/new?"),
    ],
)
def test_without_the_hosts_program_it_pushes_and_says_how_to_finish(host, landed, ask, url, other, advice):
    assert "Install gh or glab" in ask("pr")["message"] and host.refs() == ["feature", "main"]
    host.install(other)
    host.name("origin", url)

    pushed = ask("pr")

    assert (pushed["action"], pushed["url"], host["calls"]) == ("pushed", None, []) and advice in pushed["message"]


@either_program
def test_a_branch_in_a_fork_is_offered_to_the_repository_of_its_base(host, landed, ask, program):
    host.install(program)
    host.name("origin", "https://code.invalid/acme/shop.git")
    host.name("mine", "ssh://git@code.invalid:2222/me/shop.git")
    git(landed.root, "config", "remote.pushDefault", "mine")

    assert [ask("pr")["action"], ask("pr")["action"]] == ["opened", "updated"]

    assert [each["owner"] for each in host["requests"]] == ["me"]
    assert all(call[-1].endswith("code.invalid/acme/shop") for call in host["calls"] if call[1] != "repo")


def test_the_base_is_the_starting_branch_once_the_remote_has_it(host, workspace, start, ask):
    git(workspace, "switch", "--quiet", "-c", "release")
    commit(workspace, {"release.txt": "r\n"})
    finish(start(), "Add the schema", "schema.txt")
    shown = ask("pr", "--dry-run")
    assert shown["base"] == "main" and "also has 1 commit from before" in shown["body"]

    git(workspace, "push", "--quiet", "origin", "release")

    shown = ask("pr", "--dry-run")
    assert shown["base"] == "release" and "from before" not in shown["body"]


def test_the_remote_is_the_one_that_git_would_choose(host, landed, ask):
    root = landed.root
    git(root, "remote", "rename", "origin", "only")
    assert remotes.for_pushing(root, "feature") == "only"
    git(root, "remote", "add", "second", host.remote)
    git(root, "config", "branch.feature.remote", ".")
    assert "git config remote.pushDefault" in ask("pr", fails=True)
    git(root, "remote", "add", "origin", host.remote)
    assert remotes.for_pushing(root, "feature") == "origin"
    for key, name in [("branch.feature.remote", "a"), ("remote.pushDefault", "b"), ("branch.feature.pushRemote", "c")]:
        git(root, "remote", "add", name, host.remote)
        git(root, "config", key, name)
        assert remotes.for_pushing(root, "feature") == name


def test_what_cannot_be_a_pull_request_is_refused_before_any_push(host, workspace, start, ask):
    assert "no goal here yet" in ask("pr", fails=True)
    shop = start(branch=None)
    finish(shop, "Add the schema", "schema.txt")
    refusal = ask("pr", fails=True)
    assert "main, the default branch" in refusal and "--branch NAME" in refusal
    ask("new", "--branch", "feature")
    shop.hire("alice")
    finish(shop, "Add the API", "api.txt", lands=False)
    refusal = ask("pr", fails=True)
    assert "no change on feature" in refusal and "Add the API" in refusal
    assert "no goal '9'" in ask("pr", "9", fails=True)
    git(workspace, "remote", "remove", "origin")
    assert "git remote add origin" in ask("pr", fails=True)
    assert host.refs() == ["main"] and head(host.remote, "main") != head(workspace, "main")


def test_a_push_is_never_forced_and_obeys_the_users_hook(host, landed, ask):
    host.install("gh")
    theirs = commit(landed.root, {"theirs.txt": "t\n"})
    git(landed.root, "push", "--quiet", "origin", "main:feature")
    git(landed.root, "config", "remote.origin.push", "+refs/heads/*:refs/heads/*")

    assert "`git pull origin feature`" in ask("pr", fails=True)

    assert head(host.remote, "feature") == theirs
    git(host.remote, "branch", "--delete", "--force", "feature")
    script(landed.root / ".git/hooks/pre-push", "echo Found a secret >&2; exit 1")
    assert "Found a secret" in ask("pr", fails=True)
    assert (host.refs(), host["calls"]) == (["main"], [])


def test_a_failing_program_is_quoted_and_the_next_try_finishes(host, landed, ask):
    host.install("gh")
    host["failures"] = {"gh": ["To get started with GitHub CLI, please log in", 4]}
    refusal = ask("pr", fails=True)
    assert "Pushed feature to origin, but" in refusal and "`gh auth login`" in refusal
    host["failures"] = {"list": ["Not JSON, and not on standard output", 0]}
    assert "could not be read" in ask("pr", fails=True)
    host["failures"] = {"create": ["HTTP 502", 1]}
    assert "`gh pr create` failed: HTTP 502" in ask("pr", fails=True)
    host["failures"] = {"create": ["", 0]}
    assert "printed no URL" in ask("pr", fails=True)
    assert ask("history", "1")["pull_request"] is None

    host.install("glab")
    host["failures"] = {"gh": ["none of the git remotes point to a known GitHub host", 1]}

    assert ask("pr")["action"] == "opened" and host["calls"][-1][:3] == ["glab", "mr", "create"]
