import os

import pytest

from claws_tui.shell import sandbox
from tests.harness import Claws, Model, clean_environment, kill_everything, make_repository


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    """A fresh HOME and none of this machine's keys or settings. Whatever the test left running is ended."""
    folder = tmp_path_factory.mktemp("home")
    environment = clean_environment(folder) | {"CLAWS_RETRY_SECONDS": "0.02"}
    for name in set(os.environ) - set(environment):
        monkeypatch.delenv(name)
    for name, value in environment.items():
        if os.environ.get(name) != value:
            monkeypatch.setenv(name, value)
    yield folder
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
        # Where commands cannot be confined, each would wait for approval.
        claws.settings(permissions="auto")
    yield claws
    kill_everything(tmp_path)
    for log in tmp_path.rglob("supervisor.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def team(workspace):
    """A team folder with alice and bob on the roster, and no process running."""
    from claws_tui.config.team_files import MemberSpec, TeamSpec
    from claws_tui.state.folder import team_in
    from claws_tui.team.creation import create_team

    folder = team_in(workspace)
    create_team(folder, "user", TeamSpec("shop", (MemberSpec("alice"), MemberSpec("bob"))))
    return folder
