"""How long it takes to make a large worktree, and to clean it up once its branch is merged."""

import statistics
import time
from collections.abc import Iterator

from benchmarks.rig import Figure, milliseconds, rig
from claws_tui.polling import wait_until
from claws_tui.repo import worktree_backup
from tests.harness import git
from tests.team.shop import Shop, commit, write

FILES_IN_A_FOLDER = 30
SAMPLES = 3
_CODE = "# A line of code, so that the file has a usual size.\n" * 40


def measure(quick: bool) -> Iterator[Figure]:
    files = 3000 if quick else 30_000
    making = []
    cleaning = []
    with rig() as bench:
        shop = Shop(bench.claws.team)
        paths = (f"src/p{number // FILES_IN_A_FOLDER}/m{number}.py" for number in range(files))
        write(shop.root, {path: f"# {path}\n{_CODE}" for path in paths})
        git(shop.root, "add", ".")
        git(shop.root, "-c", "gc.auto=0", "commit", "--quiet", "-m", "Add the project")
        git(shop.root, "repack", "--quiet", "-a", "-d")
        for name in (f"agent{number}" for number in range(SAMPLES)):
            started = time.perf_counter()
            folder = shop.hire(name)
            making.append(time.perf_counter() - started)
            commit(folder, {f"{name}.py": _CODE})
            write(folder, {"notes.txt": "Not committed.\n"})
            shop.merge(name)
            started = time.perf_counter()
            (result,) = shop.merge(name, cleanup=True).branches
            cleaning.append(time.perf_counter() - started)
            assert result.removed, result
            # The deletion in the background would slow the next sample down.
            assert wait_until(lambda: not any(worktree_backup.trash_folder(shop.root).iterdir()), 300)
    yield Figure(f"Making a worktree of {files:,} files", milliseconds(making))
    met = statistics.median(cleaning) <= statistics.median(making)
    yield Figure("Cleaning it up", milliseconds(cleaning), "as fast as making it", met=met)
