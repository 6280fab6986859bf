"""Importing this has coverage.py measure the process and its forks, into the folder that TEST_COVERAGE names.

pytest loads it with `-p`, and tests/forkserver/sitecustomize.py in each process of claws. Coverage's own patch for
subprocesses would also load it into the Pythons of the projects that tests make, and into sandboxed commands.
"""

import os
import signal
from pathlib import Path

import coverage

measure = coverage.Coverage(
    data_file=os.path.join(os.environ["TEST_COVERAGE"], ".coverage"),
    data_suffix=True,
    auto_data=True,
    config_file=Path(__file__).parent.parent / "pyproject.toml",
)
measure.start()
# Agents never end by themselves, so see `tests/harness.py:save_coverage`. The patch for `_exit` does the saving.
signal.signal(signal.SIGPWR, lambda *_: os._exit(1))


def pytest_sessionfinish():
    """xdist may kill a worker that is slow to exit, before it has saved."""
    measure.save()
