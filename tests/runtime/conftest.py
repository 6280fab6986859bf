import textwrap

import pytest

from tests.harness import ROOT


@pytest.fixture
def at_start_up(tmp_path, monkeypatch):
    """Has every Python that the test starts run some code first. There, `IS_SUPERVISOR` says which process it is."""

    def install(code):
        folder = tmp_path / "site"
        folder.mkdir()
        preamble = "import errno, os, sys\nIS_SUPERVISOR = 'claws_tui.runtime' in sys.orig_argv\n"
        (folder / "sitecustomize.py").write_text(preamble + textwrap.dedent(code))
        monkeypatch.setenv("PYTHONPATH", f"{folder}:{ROOT}")

    return install
