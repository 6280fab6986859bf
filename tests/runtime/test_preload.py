import pytest

from tests.harness import use, wait_for

pytestmark = pytest.mark.cold


@pytest.mark.parametrize("isolation", [[], ["--isolation", "worktree"]], ids=["shared", "worktree"])
def test_a_forked_agent_imports_nothing_in_its_first_turn(claws, model, at_start_up, tmp_path, isolation):
    imported = tmp_path / "imported"
    at_start_up(f"""
        class Recorder:
            def find_spec(self, name, path=None, target=None):
                if os.environ.get("THCLAWS_TEAM_AGENT", "alice") == "alice" and os.getppid() == supervisor:
                    with open({str(imported)!r}, "a") as file:
                        file.write(name + "\\n")

        def before_fork():
            global supervisor
            supervisor = os.getpid() if "claws_tui.runtime.preload" in sys.modules else None

        if IS_SUPERVISOR:
            supervisor = None
            os.register_at_fork(before=before_fork)
            # The last finder would be asked only for modules that do not exist, so this one goes first.
            sys.meta_path.insert(0, Recorder())
            open({str(imported)!r}, "a").close()
    """)
    claws.settings(verify="true", permissions="auto")
    model.script(
        "alice",
        [use("Read", file_path="README.md"), use("Write", file_path="new.txt", content="new\n")],
        use("Bash", command="git add new.txt && git commit -q -m Add"),
        use("TeamTaskComplete", task_id="1", summary="Added."),
    )
    claws("spawn", "alice", *isolation)
    claws("task", "add", "Add a file", "--owner", "alice")
    wait_for(lambda: claws.signals("lead", "idle_notification"))

    assert not any(request.errors for request in model.of("alice"))
    assert "completed" in claws("task", "list").stdout
    assert imported.read_text().split() == [], "add these to claws_tui/runtime/preload.py"


def test_a_module_that_cannot_be_preloaded_is_reported_as_a_bug(claws, at_start_up):
    at_start_up("""
        if IS_SUPERVISOR:
            sys.modules["tree_sitter_bash"] = None
    """)
    said = claws("spawn", "alice", status=1).stderr
    assert "This is a bug in claws" in said and "tree_sitter_bash" in said
    # The `claws` fixture fails a test whose supervisor met a bug.
    claws("stop", "--force", "--wait")
    (claws.team.path / "supervisor.log").unlink()
