import json

import pytest

from claws_tui.cli.main import run


@pytest.fixture
def ask(workspace, capsys):
    """The command, in this process: its JSON, or with `fails` its error."""

    def command(*arguments, fails=False):
        status, (out, error) = run(["-C", str(workspace), "--json", *arguments]), capsys.readouterr()
        assert status == int(fails), error
        return error if fails else json.loads(out)

    return command
