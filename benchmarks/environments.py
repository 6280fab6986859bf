"""How long a checkout takes to get its own environment, for projects with a usual number of installed files."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.rig import Figure, latency, rig
from claws_tui.team.checkouts import provision
from claws_tui.team.execution.commands import NO_PROGRESS
from tests.harness import git
from tests.team.shop import Shop, write

PYTHON_PACKAGES = 60
NODE_PACKAGES = 400
FILES_IN_A_PACKAGE = 25
_CODE = "// A line of code, so that the file has a usual size.\n" * 150


def _python_project(folder: Path) -> None:
    write(folder, {"pyproject.toml": '[project]\nname = "shop"\n', "src/shop/__init__.py": "", ".gitignore": ".venv\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    packages = next(folder.glob(".venv/lib/*/site-packages"))
    write(packages, {"shop.pth": f"{folder}/src\n"})
    for number in range(PYTHON_PACKAGES):
        write(packages, {f"p{number}/m{each}.py": _CODE for each in range(FILES_IN_A_PACKAGE)})
        write(packages, {f"p{number}-1.dist-info/METADATA": f"Name: p{number}\n"})
        write(folder / ".venv/bin", {f"p{number}": f"#!{folder}/.venv/bin/python\n"})


def _node_project(folder: Path) -> None:
    write(folder, {"package.json": json.dumps({"dependencies": {"p0": "1"}}), ".gitignore": "node_modules\n"})
    for number in range(NODE_PACKAGES):
        write(
            folder / f"node_modules/p{number}",
            {f"lib{each % 3}/m{each}.js": _CODE for each in range(FILES_IN_A_PACKAGE)},
        )


def _set_up_times(make_project: Callable[[Path], None], samples: int) -> list[float]:
    with rig() as bench:
        shop = Shop(bench.claws.team)
        make_project(shop.root)
        git(shop.root, "add", ".")
        git(shop.root, "commit", "--quiet", "-m", "Add the project")
        times = []
        for name in (f"agent{number}" for number in range(samples + 1)):
            shop.hire(name)
            started = time.perf_counter()
            problem = provision.set_up(shop.team, name, NO_PROGRESS)
            times.append(time.perf_counter() - started)
            assert problem is None, problem
        # The first warms the disk's cache.
        return times[1:]


def measure(quick: bool) -> Iterator[Figure]:
    samples = 3 if quick else 10
    python = f"A worktree's Python environment, {PYTHON_PACKAGES} packages"
    node = f"A worktree's node_modules, {NODE_PACKAGES * FILES_IN_A_PACKAGE:,} files"
    yield latency(python, _set_up_times(_python_project, samples), 2000)
    yield latency(node, _set_up_times(_node_project, samples), 2000)
