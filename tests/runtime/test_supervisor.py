"""Starting on machines that lack something, and saying why when that cannot be done."""

import os
import signal
import stat

import psutil
import pytest

from claws_tui import diagnostics
from claws_tui.runtime.pidfd import open_pidfd
from claws_tui.state import doorbell, events
from claws_tui.state.events import EventKind
from tests.harness import wait_for

pytestmark = pytest.mark.cold


def test_without_fifos_a_team_starts_and_messages_wake_agents_at_once(claws, model, at_start_up):
    at_start_up("""
        def refuse(path, mode):
            # As exFAT under FUSE does, it leaves a plain file behind.
            open(path, "w").close()
            raise OSError(errno.EIO, "Input/output error", str(path))

        os.mkfifo = refuse
        # With no heartbeat to fall back on, only a ring can wake anyone.
        from claws_tui.state import agents
        agents.HEARTBEAT_SECONDS = 3600
    """)
    claws("create", "shop")
    claws("spawn", "alice")
    assert not doorbell.agent_bell(claws.team, "alice").is_fifo()
    for word in ("plums", "pears"):
        claws.wait_state("alice", "idle")
        claws("send", "alice", word)
        model.heard("alice", word)
    assert "alice: approved" in claws("stop").stdout


def test_where_there_are_fifos_the_doorbell_is_one(team):
    path = doorbell.supervisor_bell(team)
    bell = doorbell.Doorbell(path)
    assert stat.S_ISFIFO(path.stat().st_mode)
    path.write_bytes(b"x")
    assert os.read(bell.fileno(), 9) == b"x"
    bell.close()


@pytest.mark.parametrize("command", [("create", "shop"), ("send", "lead", "hi")])
def test_a_supervisor_that_fails_after_taking_its_lock_says_why(claws, at_start_up, command):
    at_start_up("""
        import signal

        pipe, leave, pipes = os.pipe, os._exit, []

        def close_the_pipe_and_linger(status):
            if os.getpid() == first:
                leave(status)
            os.close(pipes[0][1])
            signal.pause()

        # An exit closes the caller's pipe a moment before the files that were opened later.
        if IS_SUPERVISOR:
            first = os.getpid()
            os.pipe = lambda: pipes.append(pipe()) or pipes[-1]
            os._exit = close_the_pipe_and_linger
    """)
    claws.team.prepare()
    doorbell.supervisor_bell(claws.team).mkdir()
    said = claws(*command, status=1).stderr
    assert "The supervisor could not start" in said and "supervisor.doorbell" in said


@pytest.mark.parametrize(
    ("last_words", "expected"), [("out of luck\n", "out of luck"), ("", "it ended with no message")]
)
def test_a_supervisor_that_keeps_dying_is_not_waited_for(claws, at_start_up, last_words, expected):
    at_start_up(f"""
        if IS_SUPERVISOR:
            from claws_tui.runtime.supervisor import Supervisor
            Supervisor.run = lambda self, release: (os.write(2, {last_words.encode()!r}), os._exit(1))
    """)
    claws.team.prepare()
    (claws.team.path / "supervisor.log").write_text("from last week\n")
    assert f"The supervisor could not start: {expected}" in claws("spawn", "alice", status=1).stderr


def test_a_failed_fork_is_reported_as_that_and_not_as_a_crash(claws, at_start_up):
    at_start_up("""
        fork = os.fork

        def fork_once():
            os.fork = no_room
            return fork()

        def no_room():
            raise OSError(errno.EAGAIN, "Resource temporarily unavailable")

        if IS_SUPERVISOR:
            os.fork = fork_once
    """)
    said = claws("spawn", "alice", status=1, env={"CLAWS_LAUNCHER": "fresh"}).stderr
    assert "its process could not be started (Resource temporarily unavailable)" in said
    assert EventKind.AGENT_CRASHED not in [event.kind for event in events.recent(claws.team)]
    (log,) = diagnostics.log_folder().glob("*-supervisor-*.log")
    assert "Could not start alice: BlockingIOError" in log.read_text()


def test_a_failure_that_repeats_is_logged_once(claws, at_start_up, tmp_path):
    ticks = tmp_path / "ticks"
    ticks.touch()
    at_start_up(f"""
        def tick(self):
            with open({str(ticks)!r}, "a") as file:
                file.write("x")
            raise OSError(errno.EIO, "Input/output error")

        if IS_SUPERVISOR:
            from claws_tui.runtime.timers import Timers
            Timers.tick = tick
    """)
    claws("spawn", "alice")
    wait_for(lambda: len(ticks.read_text()) > 4)
    (log,) = diagnostics.log_folder().glob("*-supervisor-*.log")
    assert log.read_text().count("Could not run the timers") == 1


def test_a_forked_agent_logs_a_bug_under_its_own_name(claws, at_start_up):
    at_start_up("""
        if IS_SUPERVISOR:
            import claws_tui.agent.lifecycle.main
            claws_tui.agent.lifecycle.main.run_agent = lambda team, name: {}["oops"]
    """)
    assert "This is a bug in claws (KeyError" in claws("spawn", "alice", status=1).stderr
    (log,) = diagnostics.log_folder().glob("*-alice-*.log")
    assert "Traceback" in log.read_text()


@pytest.mark.parametrize("launcher", ["fork", "fresh"])
def test_agents_start_and_restart_on_a_python_built_as_conda_builds_it(claws, at_start_up, launcher):
    at_start_up("""
        closerange = os.closerange

        def close_one_by_one(low, high):
            assert high < 200, "this would take minutes under a large limit"
            closerange(low, high)

        os.closerange = close_one_by_one
        vars(os).pop("pidfd_open", None)
        if IS_SUPERVISOR:
            import subprocess
            del os.posix_spawn
            subprocess._USE_POSIX_SPAWN = False
    """)
    claws("spawn", "alice", env={"CLAWS_LAUNCHER": launcher})
    first = claws.agent("alice").pid
    assert os.getsid(first) == first
    assert not [file for file in psutil.Process(first).open_files() if file.path.endswith("supervisor.lock")]
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: claws.agent("alice").pid not in (None, first))


def test_a_process_can_be_watched_without_pythons_own_pidfd_open(monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    descriptor = open_pidfd(os.getpid())
    assert "pidfd" in os.readlink(f"/proc/self/fd/{descriptor}")
    os.close(descriptor)
    assert open_pidfd(2**22 + 1) is None
