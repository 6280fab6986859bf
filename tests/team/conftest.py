import pytest

from claws_tui.repo import git
from tests.team.shop import LINES, Shop, commit


@pytest.fixture
def shop(team):
    commit(team.workspace, {"app.txt": LINES, ".gitignore": ".env\nbuild/\n"}, "Add the app")
    return Shop(team)


@pytest.fixture
def git_calls(monkeypatch):
    """The arguments of each git process that claws starts."""
    calls, attempt = [], git.run_unchecked

    def counted(folder, *arguments, **options):
        calls.append(arguments)
        return attempt(folder, *arguments, **options)

    monkeypatch.setattr(git, "run_unchecked", counted)
    return calls
