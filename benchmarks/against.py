"""This checkout and another commit, measured in turns. Each runs its own benchmarks in its own .venv."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rig import Figure
from tests.harness import ROOT

# How much worse a figure may be with nothing changed.
NOISE = 1.1
_SCRIPT = """
import contextlib
from statistics import median
from benchmarks import footprint, latency, rig, scale, screen

def echo_p95(keys):
    with rig.rig() as setup, contextlib.closing(screen._flood(setup, keys, 0)) as figures:
        return float(next(figures).value.split()[2])

size = {size}
print({expression})
"""


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    # Evaluated in `_SCRIPT`. Less is better.
    expression: str
    size: int
    quick_size: int


MEASURES = {
    "mail": Measure("Mail, the median of {}", "ms", "median(latency._mail(size)) * 1000", 20, 8),
    "spawning": Measure("Spawning, the median of {}", "ms", "median(latency._spawns(size, 'fork')) * 1000", 15, 6),
    "memory": Measure("Memory (PSS) for each idle teammate, with {}", "MiB", "footprint._memory(size, 'fork')", 32, 8),
    "echo": Measure("Key echo with 16 busy panes, the p95 of {}", "ms", "echo_p95(size)", 200, 20),
    "draining": Measure("64 teammates draining {} tasks", "s", "scale._drain(64, size)[0]", 200, 50),
}


def compare(commit: str, names: Sequence[str], quick: bool) -> Iterator[Figure]:
    with _exported(commit) as other:
        for measure in (MEASURES[name] for name in names):
            size = measure.quick_size if quick else measure.size
            values: dict[Path, list[float]] = {ROOT: [], other: []}
            # Each goes first as often as the other, so that a drift in the machine's speed falls on both.
            for tree in (ROOT, other) if quick else (ROOT, other, other, ROOT):
                values[tree].append(_take(tree, measure, size))
            ours, theirs = statistics.mean(values[ROOT]), statistics.mean(values[other])
            value = f"{ours:.1f} {measure.unit} ({ours / theirs:.2f} times)"
            baseline = f"at {commit}: {theirs:.1f} {measure.unit}"
            yield Figure(measure.name.format(size), value, f"{NOISE} times", baseline, ours <= theirs * NOISE)


@contextlib.contextmanager
def _exported(commit: str) -> Iterator[Path]:
    """Yields a folder with the commit's files, and the libraries that it needs."""
    archive = subprocess.run(["git", "archive", "--end-of-options", commit], cwd=ROOT, stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"Cannot compare with {commit}.")
    with tempfile.TemporaryDirectory(prefix="claws-against-") as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        subprocess.run(["scripts/setup", "dev"], cwd=folder, stdout=sys.stderr, check=True)
        yield Path(folder)


def _take(tree: Path, measure: Measure, size: int) -> float:
    script = _SCRIPT.format(size=size, expression=measure.expression)
    command = [str(tree / ".venv/bin/python"), "-c", script]
    return float(subprocess.run(command, cwd=tree, stdout=subprocess.PIPE, check=True).stdout)
