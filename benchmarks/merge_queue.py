"""How long eight teammates that finish together take to get their work checked and merged."""

import statistics
import threading
import time
from collections.abc import Iterator

from benchmarks.rig import Figure, rig
from claws_tui.demo.server import ReceivedRequest
from claws_tui.state.tasks import all_tasks, details_file
from claws_tui.team.tasks.claiming import held_task
from tests.harness import use, wait_for

TEAMMATES = 8
CHECK_SECONDS = 3
TARGET_SECONDS = 12


def measure(quick: bool) -> Iterator[Figure]:
    samples = [_finish_together() for _ in range(1 if quick else 5)]
    seconds = statistics.median(each for each, _ in samples)
    checks = statistics.median(each for _, each in samples)
    yield Figure(
        f"{TEAMMATES} teammates finishing together, to the last merge, with a {CHECK_SECONDS} s check",
        f"{seconds:.1f} s, {checks:.0f} checks",
        f"{TARGET_SECONDS} s",
        met=seconds < TARGET_SECONDS,
    )


def _finish_together() -> tuple[float, int]:
    """Returns the seconds from the completions to the last merge, and how often the check ran."""
    with rig() as bench:
        claws = bench.claws
        team = claws.team
        log = claws.workspace.parent / "checks" / "log"
        log.parent.mkdir()
        claws.settings(
            autoMerge=True,
            verify=f"echo ran >> {log}; sleep {CHECK_SECONDS}",
            maxConcurrentChecks=TEAMMATES,
            bash={"sandbox_write_paths": [str(log.parent)]},
        )
        started = []
        everyone_is_ready = threading.Barrier(TEAMMATES, lambda: started.append(time.perf_counter()))

        def teammate(request: ReceivedRequest) -> object:
            task = held_task(team, request.agent)
            if task is None:
                return "Done."
            everyone_is_ready.wait()
            write = use("Write", file_path=f"{request.agent}.txt", content="Done.\n")
            return [write, use("TeamTaskComplete", task_id=task.id)]

        bench.model.always("agent*", teammate)
        claws("create", "queue")
        for name in (f"agent{number}" for number in range(TEAMMATES)):
            claws("spawn", name, "--isolation", "worktree")
            claws("task", "add", f"The work of {name}", "--owner", name)
        wait_for(lambda: all(details_file(team, task.id).get().merged for task in all_tasks(team)))
        return time.perf_counter() - started[0], len(log.read_text().split())
