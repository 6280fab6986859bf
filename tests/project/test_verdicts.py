"""A verdict belongs to a commit, and to nothing else."""

import threading

import pytest

from claws_tui.errors import ClawsError
from claws_tui.repo import locks
from claws_tui.state import atomic_io
from claws_tui.team.checks import requirement, work_so_far
from claws_tui.team.execution.commands import NO_PROGRESS, Progress
from claws_tui.team.workflows import completion
from tests.harness import git, is_running, wait_for
from tests.project import samples
from tests.team.shop import commit, head, outcomes, settings, write


def counting(tmp_path, verify, **more):
    """Sets a check that notes each of its runs. Returns a function that counts them."""
    (runs := tmp_path / "notes" / "runs").parent.mkdir()
    runs.touch()
    settings(verify=f"echo >> {runs}; {verify}", bash={"sandbox_write_paths": [str(runs.parent)]}, **more)
    return lambda: len(runs.read_text())


@pytest.mark.parametrize("isolation", ["worktree", None])
def test_what_a_pre_commit_hook_writes_is_what_is_checked(shop, isolation):
    hook = "#!/bin/sh\nsed -i 's/untidy/tidy/; s/fragile/broken/' a.txt && git add a.txt\n"
    write(shop.root, {".git/hooks/pre-commit": hook, ".git/hooks/commit-msg": '#!/bin/sh\necho Hooked >> "$1"\n'})
    for name in ("pre-commit", "commit-msg"):
        (shop.root / ".git/hooks" / name).chmod(0o755)
    settings(verify="! grep -E 'untidy|broken' a.txt")
    folder = shop.hire("alice", isolation)
    before = head(folder)
    shop.start("alice", task := shop.task("alice"))
    shop.edit("alice", folder, {"a.txt": "fragile\n"})
    with pytest.raises(ClawsError, match=r"(?s)stays open.*broken"):
        shop.complete("alice", task)
    assert head(folder) == before

    shop.edit("alice", folder, {"a.txt": "untidy\n"})
    shop.complete("alice", task)
    assert shop.details(task).checked
    assert git(folder, "show", "HEAD:a.txt") == "tidy"
    assert git(folder, "log", "-1", "--format=%B").endswith("Hooked")


@pytest.mark.parametrize("isolation", ["worktree", None])
def test_a_file_that_will_not_be_committed_cannot_make_a_check_pass(shop, isolation):
    commit(shop.root, {".gitignore": "local.txt\n"})
    settings(verify="test -e local.txt")
    folder = shop.hire("alice", isolation)
    shop.start("alice", task := shop.task("alice"))
    write(folder, {"local.txt": ""})
    shop.edit("alice", folder, {"a.txt": "a\n"})
    with pytest.raises(ClawsError, match="stays open"):
        shop.complete("alice", task)


def test_work_that_is_mixed_with_the_users_is_not_shown_as_checked(shop):
    settings(verify="grep alice README.md")
    shop.hire("alice", isolation=None)
    write(shop.root, {"README.md": "user\n"})
    shop.start("alice", task := shop.task("alice"))
    shop.edit("alice", shop.root, {"README.md": "user\nalice\n", "a.txt": "a\n"})
    assert "does not count as checked" in shop.complete("alice", task)
    assert shop.details(task).checked is None


def test_a_commit_by_the_user_during_a_shared_check_is_checked_with_the_work(shop):
    settings(verify="echo looking; test ! -e a.txt || test ! -e clash.txt")
    shop.hire("alice", isolation=None)
    shop.start("alice", task := shop.task("alice"))
    shop.edit("alice", shop.root, {"a.txt": "a\n"})

    def meanwhile(chunk):
        if chunk.startswith(b"$ ") and not (shop.root / "clash.txt").exists():
            commit(shop.root, {"clash.txt": ""})

    with pytest.raises(ClawsError, match="stays open"):
        completion.complete(shop.team, "alice", task, progress=Progress(on_output=meanwhile))
    assert "a.txt" not in git(shop.root, "ls-files")


LEFTOVERS = {
    "an ignored file": ("touch build/left", "test -e build/left"),
    "an empty folder": ("mkdir left", "test -d left"),
    "a repository": ("git init -q left", "test -d left"),
    "a changed file of the set-up's": ("echo left >> build/made", "grep left build/made"),
    "a changed tracked file": ("echo left >> README.md", "grep left README.md"),
    "a temp file": ("touch $TMPDIR/left", "test -e $TMPDIR/left"),
    "an installed package": ("pip install -q tax", "python -c 'import tax'"),
}


@pytest.mark.parametrize(("leave", "find"), LEFTOVERS.values(), ids=LEFTOVERS)
def test_what_one_check_leaves_is_gone_for_the_next(shop, leave, find):
    commit(shop.root, {".gitignore": "build/\n"})
    if "pip" in leave:
        write(shop.root, {"requirements.txt": ""})
        samples.commit_all(shop.root)
    setup = "mkdir -p build; touch build/made"
    settings(verify=f"if [ -e b.txt ]; then {find}; else {leave} && {find}; fi", worktree={"setup": setup})
    shop.branch("alice", {"a.txt": "a\n"})
    shop.branch("bob", {"b.txt": "b\n"})
    assert outcomes(shop.merge()) == {"alice": "merged", "bob": "check failed"}


def test_a_build_cache_is_kept(shop):
    commit(shop.root, {"Cargo.toml": ""})
    settings(verify="if [ -e b.txt ]; then test -e target/built; else mkdir target; touch target/built; fi")
    shop.branch("alice", {"a.txt": "a\n"})
    assert shop.merge().ok
    shop.branch("bob", {"b.txt": "b\n"})
    assert shop.merge().ok


@pytest.mark.parametrize("start", ["", "setsid", "env -i"])
def test_a_server_that_a_check_starts_ends_with_it(shop, start):
    settings(
        verify=f"{start} sh -c 'echo $$ > new; mv new pid; exec sleep 600' & until [ -e pid ]; do sleep 0.01; done"
    )
    shop.branch("alice", {"a.txt": "a\n"})
    assert shop.merge().ok
    assert not is_running((shop.root / ".worktrees/.trial/pid").read_text())


def test_a_pass_is_reused_until_the_files_or_the_environment_change_and_a_failure_never_is(shop, tmp_path, monkeypatch):
    commit(shop.root, {".gitignore": ".env\n"})
    write(shop.root, {".env": "1"})
    runs = counting(tmp_path, "test -e good", worktree={"copy": [".env"]})
    alice = shop.hire("alice")

    def check():
        return work_so_far.check_work(shop.team, "alice", NO_PROGRESS).ok, runs()

    assert [check(), check()] == [(False, 1), (False, 2)]
    write(alice, {"good": ""})
    assert [check(), check()] == [(True, 3), (True, 3)]
    write(shop.root, {".env": "22"})
    assert check() == (True, 4)
    monkeypatch.setenv("DATABASE", "other")
    assert check() == (True, 5)
    assert shop.details(shop.do("alice", {})).checked
    assert shop.merge().branches[0].checked
    assert runs() == 5


def test_a_task_that_passes_only_at_its_merge_shows_as_checked(shop):
    shop.hire("alice")
    task = shop.do("alice", {"a.txt": "a\n"})
    assert shop.details(task).checked is None
    settings(verify="true")
    shop.merge()
    assert shop.details(task).checked


def test_checks_run_side_by_side_up_to_the_limit_and_the_rest_say_that_they_wait(shop, tmp_path):
    runs = counting(tmp_path, f"until [ -e {tmp_path}/go ]; do sleep 0.02; done", maxConcurrentChecks=2)
    waits = []
    verdicts = []

    def check(name):
        verdicts.append(work_so_far.check_work(shop.team, name, Progress(on_wait=waits.append)).ok)

    names = ("alice", "bob", "carol")
    for name in names:
        write(shop.hire(name), {name: ""})
    threads = [threading.Thread(target=check, args=[name]) for name in names]
    for thread in threads:
        thread.start()
    wait_for(lambda: runs() == 2 and waits)
    cancel = threading.Event()
    with pytest.raises(ClawsError, match="Interrupted while waiting for 2 other checks"):
        work_so_far.check_work(shop.team, "lead", Progress(cancel, on_wait=lambda what: cancel.set()))
    (tmp_path / "go").touch()
    for thread in threads:
        thread.join()
    assert waits == ["2 other checks (maxConcurrentChecks)", None]
    assert verdicts == [True] * 3


def test_the_command_line_says_that_it_waits_for_another_merge(shop, claws):
    shop.branch("alice", {"a.txt": "a\n"})
    with atomic_io.locked(locks.merge_lock(shop.root)):
        merging = claws.start("merge")
        assert merging.stderr.readline() == "claws: Waiting for another merge. Ctrl+C cancels.\n"
    assert "merged 1 commit" in merging.communicate()[0]


def test_a_check_has_a_time_limit_and_its_output_has_no_color_codes(shop):
    settings(verify=r"printf '\033[31mred\033(B\033[m\n'; sleep 600", verifyTimeoutSeconds=1)
    check = work_so_far.check_work(shop.team, "lead", NO_PROGRESS)
    assert (check.ok, check.verdict, check.output) == (False, "timed out after 1s; see verifyTimeoutSeconds", "red")


def test_a_detected_check_that_fails_at_the_start_gates_nothing_until_it_is_mended(shop):
    sample = samples.make(shop.root)
    commit(shop.root, sample.broken)
    shop.hire("alice")
    first = shop.do("alice", {"a.txt": "a\n"})
    shop.do("alice", {"b.txt": "b\n"})
    assert "not checked: the detected check `make check` fails on the starting commit" in shop.said
    assert shop.details(first).checked is None
    assert shop.merge().branches[0].checked is None
    (told,) = shop.mail("user")
    assert "Work goes unchecked" in told

    commit(shop.root, sample.sound)
    assert shop.details(shop.do("alice", {"c.txt": "c\n"})).checked


@pytest.mark.parametrize(
    "chosen",
    [
        {"detect": False},
        {"permissions": "ask"},
        {"permissions": "plan"},
        {"bash": {"sandbox": "off"}},
        {"permissions": {"deny": ["Bash(make *)"]}},
    ],
    ids=str,
)
def test_a_detected_check_runs_only_where_an_agents_own_command_would(shop, chosen):
    sample = samples.make(shop.root)
    settings(**chosen)
    shop.branch("alice", sample.broken)
    requirement.try_baseline_early(shop.team, "alice", NO_PROGRESS)
    (result,) = shop.merge().branches
    assert (result.outcome, result.checked) == ("merged", None)
    assert ("`claws init`" in str(result)) == ("detect" not in chosen)
    assert not (shop.root / ".worktrees/.trial").exists()


def test_the_settings_win_over_detection_even_while_they_wait_for_trust(shop):
    samples.make(shop.root)
    write(shop.root, {".thclaws/settings.json": '{"verify": "false"}'})
    assert requirement.known_check(shop.team).command is None
    settings(verify="true")
    assert requirement.known_check(shop.team).command == "true"
