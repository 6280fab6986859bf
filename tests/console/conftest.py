import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def tmux(home, monkeypatch):
    """Runs tmux. It and claws use a socket of this test's own, in a folder short enough for a socket's path."""
    program = shutil.which("tmux")
    with tempfile.TemporaryDirectory() as sockets:
        monkeypatch.setenv("TMUX_TMPDIR", sockets)

        def run(*arguments):
            return subprocess.run([program, *arguments], capture_output=True, text=True).stdout.strip()

        yield run
        if program and any(Path(sockets).glob("*/default")):
            run("kill-server")
