import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from textual.app import App

from claws_tui.cli.main import run
from claws_tui.shell import sandbox
from tests.harness import ROOT, Claws, Model, clean_environment, kill_everything, make_repository, save_coverage

FORK_SERVER = ROOT / "tests/forkserver"
# The quick tier is the tests in these folders and files, less those that use `model` or are marked `slow`.
QUICK_PATHS = [
    ROOT / "tests" / name
    for name in (
        "agent/test_external_permissions.py",
        "agent/test_next_work.py",
        "agent/test_status_writer.py",
        "agent/test_transcript_entries.py",
        "agent/test_turn_end.py",
        "config",
        "console",
        "models",
        "policy/test_approvals_and_trust.py",
        "policy/test_hooks.py",
        "policy/test_permissions.py",
        "project/test_detection.py",
        "state",
        "team/test_claude_code.py",
        "team/test_team_records.py",
        "terminal",
        "tools",
        "test_docs.py",
    )
]


def in_quick_paths(path):
    return any(path.is_relative_to(each) for each in QUICK_PATHS)


def is_quick(item):
    return in_quick_paths(item.path) and "model" not in item.fixturenames and not item.get_closest_marker("slow")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the quick tier, in which no agent is started")


def pytest_ignore_collect(collection_path, config):
    # Importing the other test files would take a good part of the quick tier's time.
    if config.getoption("quick") and collection_path.is_file() and not in_quick_paths(collection_path):
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = [item for item in items if is_quick(item)]


def pytest_collection_finish():
    # With its defaults, the collector takes a fifth of the time of the tests that draw screens.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def default_signals():
    """Under nohup or in the background, children would inherit ignored signals. They do not inherit a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def eager_tasks():
    """From Python 3.12, Textual starts tasks eagerly in a real run, but not in `run_test`. This makes them alike."""
    if not hasattr(asyncio, "eager_task_factory"):
        yield
        return
    run_test = App.run_test

    def run_test_eagerly(app, **options):
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        return run_test(app, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(App, "run_test", run_test_eagerly)
        yield


@pytest.fixture(scope="session")
def fork_server():
    """The variables with which a supervisor starts as a fork of tests/forkserver/serve.py."""
    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/socket"
        command = [sys.executable, "-P", FORK_SERVER / "serve.py", address]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        path = {"PYTHONPATH": f"{ROOT}:{FORK_SERVER}"}
        with subprocess.Popen(command, env=clean_environment(Path(folder)) | path, **pipes) as server:
            assert server.stdout.readline()
            yield {"TEST_FORK_SERVER": address} | path


@pytest.fixture(autouse=True)
def home(request, tmp_path, tmp_path_factory, monkeypatch):
    """A fresh HOME and none of this machine's keys or settings. Whatever the test left running is ended."""
    folder = tmp_path_factory.mktemp("home")
    environment = clean_environment(folder) | {"CLAWS_RETRY_SECONDS": "0.02"}
    if sys.platform == "linux" and not is_quick(request.node) and not request.node.get_closest_marker("cold"):
        environment |= request.getfixturevalue("fork_server")
    for name in set(os.environ) - set(environment):
        monkeypatch.delenv(name)
    for name, value in environment.items():
        if os.environ.get(name) != value:
            monkeypatch.setenv(name, value)
    yield folder
    save_coverage(tmp_path)
    kill_everything(tmp_path)


@pytest.fixture
def workspace(tmp_path):
    return make_repository(tmp_path.resolve() / "shop")


@pytest.fixture
def model(monkeypatch):
    model = Model()
    for name, value in model.server.environment.items():
        monkeypatch.setenv(name, value)
    yield model
    model.server.close()
    assert not model.server.objections


@pytest.fixture
def claws(workspace, model, tmp_path):
    claws = Claws(workspace)
    if sandbox.available() == "none":
        assert not os.environ.get("CI"), "CI must run the tests in a sandbox, but none works on this machine"
        # Where commands cannot be confined, each would wait for approval.
        claws.settings(permissions="auto")
    yield claws
    save_coverage(tmp_path)
    kill_everything(tmp_path)
    for log in tmp_path.rglob("supervisor.log"):
        text = log.read_text()
        assert "Traceback" not in text and "a bug in claws" not in text, text


@pytest.fixture
def team(workspace):
    """A team folder with alice and bob on the roster, and no process running."""
    from claws_tui.config.team_files import MemberSpec, TeamSpec
    from claws_tui.state.folder import team_in
    from claws_tui.team.lifecycle.creation import create_team

    folder = team_in(workspace)
    create_team(folder, "user", TeamSpec("shop", (MemberSpec("alice"), MemberSpec("bob"))))
    return folder


@pytest.fixture
def ask(workspace, capsys):
    """The command, in this process: its JSON, or with `fails` its error."""

    def command(*arguments, fails=False):
        status, (out, error) = run(["-C", str(workspace), "--json", *arguments]), capsys.readouterr()
        assert status == int(fails), error
        return error if fails else json.loads(out)

    return command
