import os

import pytest

from tests.harness import ROOT, Claws, Model, git, kill_everything

_FOREIGN = (
    "ANTHROPIC_",
    "CLAUDE",
    "THCLAWS_",
    "CLAWS_",
    "GIT_AUTHOR",
    "GIT_COMMITTER",
    "GIT_CONFIG",
    "XDG_",
    "TMUX",
    "AWS_",
)


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    """A fresh HOME and none of this machine's keys or settings. Whatever the test left running is ended."""
    for name in list(os.environ):
        if (
            name.startswith(_FOREIGN)
            or name.lower().endswith("_proxy")
            or name in ("NO_COLOR", "PYTHONDONTWRITEBYTECODE")
        ):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("CLAWS_RETRY_SECONDS", "0.02")
    # Nothing listens here, so a test without the `model` fixture cannot reach any model.
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    yield folder
    kill_everything(tmp_path)


@pytest.fixture
def workspace(tmp_path):
    """A repository with one commit, on `main`."""
    folder = tmp_path.resolve() / "shop"
    folder.mkdir()
    (folder / "README.md").write_text("# Shop\n")
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "First")
    return folder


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
    yield Claws(workspace)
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
