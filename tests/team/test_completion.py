"""Done means committed and checked."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from claws_tui.config.enums import Level
from claws_tui.errors import ClawsError
from claws_tui.state import agents
from claws_tui.team.checkouts import edit_tracking, provision
from claws_tui.team.core import classification
from claws_tui.team.execution.commands import NO_PROGRESS
from claws_tui.team.merge import merging
from claws_tui.team.workflows import completion
from tests.harness import git
from tests.team.shop import LINES, commit, files_of, head, on_disk, settings, write


def files_in(folder, revision="HEAD"):
    return git(folder, "show", "--name-only", "--format=", revision).split("\n")


def test_what_is_left_in_a_worktree_is_committed_and_recorded(shop):
    alice = shop.hire("alice")
    shop.start("alice", task := shop.task("alice", subject="Add orders"))
    write(alice, {"a.py": "a\n", "README.md": None, ".env": "secret", "pkg/__pycache__/a.pyc": "x"})

    said = shop.complete("alice", task, "Orders are in.")

    details = shop.details(task)
    assert (details.commit, details.merged, details.checked) == (head(shop.root, "team/alice"), False, None)
    assert files_in(alice) == ["README.md", "a.py"] and details.commit[:8] in said
    assert git(alice, "log", "-1", "--format=%B") == "Add orders\n\nOrders are in.\n\nTask #1, by alice."
    assert "uncommitted" not in str(shop.merge()) and shop.details(task).merged


def test_a_task_with_no_changes_says_so_even_after_one_that_had_some(shop):
    shop.hire("alice")
    shop.do("alice", {"a.txt": "a\n"})
    commit(shop.root, {"user.txt": "u\n"})
    task = shop.do("alice", {})
    assert "It made no changes." in shop.said
    assert (shop.details(task).commit, shop.details(task).merged) == (None, None)


def test_a_failed_check_keeps_the_task_open_until_it_is_fixed(shop):
    settings(verify="grep right a.txt || { echo wrong total; exit 1; }; touch coverage.xml")
    alice = shop.hire("alice")
    shop.start("alice", task := shop.task("alice"))
    write(alice, {"a.txt": "wrong\n"})
    with pytest.raises(ClawsError, match=r"(?s)stays open.*wrong total"):
        shop.complete("alice", task)
    with pytest.raises(ClawsError, match="alice has the output"):
        completion.complete(shop.team, "user", task)
    assert shop.status(task) == "in_progress" and "wrong total" in shop.mail("alice")[0]

    write(alice, {"a.txt": "right\n"})
    assert "touch co…` passed." in shop.complete("alice", task)
    assert shop.details(task).checked and files_in(alice) == ["a.txt"]


def test_a_teammate_that_cannot_write_is_not_held_to_the_check(shop):
    settings(verify="false")
    shop.hire("alice")
    agents.activity_file(shop.team, "alice").update(tools=("Read", "Grep"))
    assert shop.details(shop.do("alice", {})).checked is None


def test_auto_merge_takes_each_tasks_commit_and_a_conflict_does_not_reopen_it(shop):
    settings(autoMerge=True, verify="true")
    shop.hire("alice"), shop.hire("bob")
    shop.start("bob", late := shop.task("bob"))
    first = shop.do("alice", {"app.txt": "alice's\n"})
    assert shop.details(first).merged and (shop.root / "app.txt").read_text() == "alice's\n"

    write(shop.team.worktree("bob"), {"app.txt": "bob's\n"})
    assert "not merged (conflict in app.txt)" in shop.complete("bob", late)
    assert (shop.status(late), shop.details(late).merged) == ("completed", False) and shop.mail("bob")


def test_commits_made_off_the_branch_are_never_left_behind(shop):
    alice = shop.hire("alice")
    shop.start("alice", task := shop.task("alice"))
    git(alice, "switch", "--quiet", "--detach")
    detached = commit(alice, {"a.txt": "a\n"})
    assert "left the branch" in str(shop.merge(dry_run=True))
    shop.complete("alice", task)
    assert head(shop.root, "team/alice") == detached == shop.details(task).commit

    shop.start("alice", task := shop.task("alice"))
    git(alice, "switch", "--quiet", "--create", "other", "main")
    commit(alice, {"b.txt": "b\n"})
    with pytest.raises(ClawsError, match="git switch team/alice"):
        shop.complete("alice", task)


def test_in_the_shared_tree_only_its_own_files_are_committed(shop):
    shop.hire("bob", isolation=None)
    write(shop.root, {"app.txt": LINES + "the user's\n", "staged.txt": "s\n", "notes.txt": "n\n"})
    git(shop.root, "add", "staged.txt")
    shop.start("bob", task := shop.task("bob"))
    shop.edit("bob", shop.root, {"b.txt": "b\n", "app.txt": "bob's\n" + LINES + "the user's\n", "later.txt": "b\n"})
    edit_tracking.before_tool(shop.team, "bob", None, "make")
    write(shop.root, {"made.txt": "m\n", "README.md": None})
    edit_tracking.after_tool(shop.team, "bob", None, "make")
    write(shop.root, {"later.txt": "the user's, since\n"})
    before = on_disk(shop.root)

    said = shop.complete("bob", task)

    assert files_in(shop.root) == ["README.md", "b.txt", "made.txt"] and on_disk(shop.root) == before
    assert "the user has changed them too: app.txt, later.txt" in said
    assert git(shop.root, "status", "--porcelain").split("\n") == [
        "M app.txt", "A  staged.txt", "?? later.txt", "?? notes.txt"
    ]  # fmt: skip
    assert (shop.details(task).commit, shop.details(task).merged) == (head(shop.root), True)


def test_a_contract_written_by_absolute_path_reaches_the_next_worktree(shop):
    alice, bob = shop.hire("alice"), shop.hire("bob")
    shop.start("alice", first := shop.task("alice"))
    shop.edit("alice", shop.root, {"docs/api.md": "GET /orders\n"})
    command = f"echo v1 > {shop.root}/docs/version"
    edit_tracking.before_tool(shop.team, "alice", None, command)
    write(shop.root, {"docs/version": "v1\n", "mine.txt": "the user's, meanwhile\n"})
    edit_tracking.after_tool(shop.team, "alice", None, command)
    shop.edit("alice", alice, {"api.py": "pass\n"})
    shop.complete("alice", first)

    assert files_in(shop.root) == ["docs/api.md", "docs/version"]
    shop.start("bob", shop.task("bob", after=[first]))
    assert {"docs/api.md", "api.py"} <= set(on_disk(bob))


def test_commit_hooks_run_and_may_refuse(shop):
    write(shop.root, {".git/hooks/pre-commit": "#!/bin/sh\n! grep -r TODO a.txt\n"})
    (shop.root / ".git/hooks/pre-commit").chmod(0o755)
    alice = shop.hire("alice")
    with pytest.raises(ClawsError, match=r"(?s)hooks refused.*TODO: tidy"):
        shop.do("alice", {"a.txt": "TODO: tidy\n"})
    write(alice, {"a.txt": "tidy\n"})
    shop.complete("alice", "1")
    assert shop.merge().ok and (shop.root / "a.txt").read_text() == "tidy\n"


def test_a_signing_key_that_is_not_at_hand_stops_nothing(shop, home):
    git(shop.root, "config", "commit.gpgSign", "true")
    git(shop.root, "config", "gpg.program", "false")
    shop.hire("alice")
    task = shop.do("alice", {"a.txt": "a\n"})
    assert shop.merge().ok and shop.details(task).merged

    # This signer, like gpg, needs to write where the sandbox does not let it.
    signer = 'cat > "$0.input" && echo signature && printf "\\n[GNUPG:] SIG_CREATED " >&2'
    for path, script in {home / "gpg": signer, shop.root / ".git/hooks/pre-commit": ""}.items():
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    for program, is_signed in (("false", False), (str(home / "gpg"), True)):
        git(shop.root, "config", "gpg.program", program)
        task = shop.do("alice", {"a.txt": program})
        assert ("gpgsig" in git(shop.root, "cat-file", "commit", shop.details(task).commit)) == is_signed


def test_a_tainted_teammates_words_reach_neither_the_log_nor_a_public_lead(shop):
    settings(classification={"paths": {"secrets/**": "CONFIDENTIAL"}})
    alice = shop.branch("alice", {"a.txt": "a\n"}, "Raise Kim's salary")
    classification.escalate(shop.team, "alice", Level.CONFIDENTIAL)
    shop.start("alice", task := shop.task("alice"))
    write(alice, {"b.txt": "b\n"})
    shop.complete("alice", task, "Kim now earns 90k.")
    assert "Kim" not in git(alice, "log", "-1", "--format=%B")
    assert "Kim" not in str(merging.merge(shop.team, "lead", dry_run=True)) and "Kim" in str(shop.merge(dry_run=True))


def test_what_a_check_leaves_is_never_taken_for_work(shop):
    settings(verify="date +%N > report.xml; test -e good")
    alice = shop.hire("alice")
    shop.start("alice", task := shop.task("alice"))
    write(alice, {"a.txt": "a\n"})
    with pytest.raises(ClawsError, match="stays open"):
        shop.complete("alice", task)
    write(alice, {"good": ""})
    shop.complete("alice", task)
    shop.do("alice", {"b.txt": "b\n"})
    assert git(alice, "status", "--short") == "" and not shop.merge().branches[0].uncommitted


@pytest.mark.parametrize("staged", [False, True])
def test_a_repository_inside_the_worktree_keeps_the_task_open(shop, staged):
    alice = shop.hire("alice")
    shop.start("alice", task := shop.task("alice"))
    git(alice, "init", "--quiet", "app")
    write(alice, {"app/main.py": "pass\n"})
    if staged:
        commit(alice / "app", {"main.py": "pass\n"})
        git(alice, "add", "app")
    with pytest.raises(ClawsError, match=r"repositories of their own.*: app\."):
        shop.complete("alice", task)

    shutil.rmtree(alice / "app/.git")
    git(alice, "rm", "--cached", "--force", "--ignore-unmatch", "app")
    shop.complete("alice", task)
    assert "app/main.py" in git(alice, "ls-files")


def test_what_the_user_saves_while_the_agent_reads_or_tests_is_not_the_agents(shop):
    shop.hire("alice", isolation=None)
    shop.start("alice", task := shop.task("alice"))
    during = {
        "cat mine.txt; sleep 3; echo hi > hers.txt": ["hers.txt", "mine.txt"],
        "source .venv/bin/activate && python -m pytest test_a.py 2>&1 | tail": ["test_a.py", "hers.txt"],
        "cd web && npm run test:unit > $TMPDIR/log": ["b.js", "package-lock.json"],
        "npx jest -u": ["expected.txt"],
    }
    for command, paths in during.items():
        edit_tracking.before_tool(shop.team, "alice", None, command)
        write(shop.root, dict.fromkeys(paths, command))
        edit_tracking.after_tool(shop.team, "alice", None, command)
    assert "may have saved them while tests ran: b.js, test_a.py." in shop.complete("alice", task)
    assert files_in(shop.root) == ["expected.txt", "hers.txt", "package-lock.json"]


def test_what_the_set_up_leaves_is_neither_committed_nor_an_overlap(shop):
    settings(worktree={"setup": 'ln -s "$THCLAWS_PROJECT_ROOT/build" build; pwd > where'})
    for name in ("alice", "bob"):
        folder = shop.hire(name)
        provision.set_up(shop.team, name, NO_PROGRESS)
        shop.edit(name, folder, {"app.txt": name + LINES if name == "alice" else LINES + name})
    assert "both changing: app.txt. No conflict" in shop.mail("bob")[0]

    shop.do("bob", {}, after=[shop.do("alice", {})])
    assert git(folder, "ls-files").split() == [".gitignore", "README.md", "app.txt"]


def test_conflict_markers_from_a_stash_keep_the_task_open(shop):
    write(alice := shop.hire("alice"), {"app.txt": "one\n"})
    git(alice, "stash")
    commit(alice, {"app.txt": "two\n"})
    with pytest.raises(AssertionError):
        git(alice, "stash", "pop")
    with pytest.raises(ClawsError, match=r"conflict markers: app\.txt"):
        shop.do("alice", {})


@pytest.mark.parametrize("reverted", [False, True])
def test_auto_merge_does_not_bring_back_what_was_undone(shop, reverted):
    settings(autoMerge=True)
    shop.hire("alice")
    shop.do("alice", {"bad": "bad\n"})
    if reverted:
        commit(shop.root, {"later": "later\n"})
    shop.undo()
    shop.do("alice", {"good": "good\n"})
    assert "a merge that was undone" in shop.said and "not merged automatically" in shop.mail("user")[0]
    assert not (shop.root / "bad").exists()

    shop.merge()
    shop.do("alice", {"more": "more\n"})
    assert (shop.root / "more").exists()


def test_auto_merge_does_not_follow_the_user_to_another_branch(shop):
    settings(autoMerge=True)
    shop.hire("alice")
    git(shop.root, "switch", "--quiet", "--create", "release")
    shop.do("alice", {"a.txt": "a\n"})
    assert "from main to release" in shop.said and not (shop.root / "a.txt").exists()

    shop.merge()
    shop.do("alice", {"b.txt": "b\n"})
    assert (shop.root / "b.txt").exists()


def test_a_command_that_ends_on_another_thread_still_makes_its_changes_the_agents(shop):
    shop.hire("bob", isolation=None)
    shop.start("bob", task := shop.task("bob"))
    with ThreadPoolExecutor() as other:
        other.submit(edit_tracking.before_tool, shop.team, "bob", None, "make").result()
    write(shop.root, {"made.txt": "m\n"})
    edit_tracking.after_tool(shop.team, "bob", None, "make")
    shop.complete("bob", task)
    assert "made.txt" in files_of(shop.root)
