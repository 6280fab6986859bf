import os

import pytest

from claws_tui.shell import sandbox
from tests.harness import require
from tests.project.samples import write_wheel
from tests.team.shop import Shop


@pytest.fixture(autouse=True)
def offline(home, monkeypatch, tmp_path):
    """No package manager may reach a registry. Python's find their packages in a folder of the test's own."""
    wheels = tmp_path / "wheels"
    write_wheel(wheels, "tax", {"tax.py": "RATE = 2\n"})
    variables = {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheels),
        "UV_OFFLINE": "1",
        "UV_NO_INDEX": "1",
        "UV_FIND_LINKS": str(wheels),
        "UV_PYTHON_DOWNLOADS": "never",
        "POETRY_KEYRING_ENABLED": "false",
        "npm_config_registry": "http://127.0.0.1:9",
        "npm_config_offline": "true",
        "npm_config_update_notifier": "false",
        "YARN_REGISTRY": "http://127.0.0.1:9",
        "YARN_DISABLE_SELF_UPDATE_CHECK": "true",
        "CARGO_NET_OFFLINE": "true",
        "GOPROXY": "off",
        "GOTOOLCHAIN": "local",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for name in {"VIRTUAL_ENV", "CONDA_PREFIX", "CARGO_TARGET_DIR"} & set(os.environ):
        monkeypatch.delenv(name)


@pytest.fixture
def shop(team):
    require(sandbox.available() == sandbox.BUBBLEWRAP, "detected commands run only in a sandbox")
    return Shop(team)
