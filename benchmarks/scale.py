"""A large team draining a large queue, and what a send and a claim cost as the history grows."""

import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator

from benchmarks.footprint import start_team
from benchmarks.rig import MIB, Figure, milliseconds, pss, rig
from claws_tui.config.team_files import MemberSpec, TeamSpec
from claws_tui.demo.server import ReceivedRequest, ToolUse, use
from claws_tui.state import inbox, task_index
from claws_tui.state.folder import TeamFolder, team_in
from claws_tui.state.roster import info_file
from claws_tui.team.core import mail, supervision
from claws_tui.team.lifecycle import creation, pausing
from claws_tui.team.status.overview import overview
from claws_tui.team.tasks import claiming, task_queue
from claws_tui.team.workflows import completion

SAMPLES = 100
# Two medians of a millisecond or so differ by up to this with nothing changed.
NOISE = 1.25


def measure(quick: bool) -> Iterator[Figure]:
    yield _growth("A send", "messages", _send, 100 if quick else 1000)
    yield _growth("A claim", "tasks", _claim, 100 if quick else 500)
    size, few = (16, 30) if quick else (64, 100)
    short, _, _ = _drain(size, few)
    long, memory, wrong = _drain(size, few * 10)
    name = f"{size} teammates draining {few * 10:,} tasks with dependencies"
    value = f"{long:.1f} s ({long / short:.1f} times), {memory / MIB:.0f} MiB, {wrong} lost or doubled"
    met = long <= short * 12 and memory < 2e9 and not wrong
    yield Figure(name, value, "12 times, 2 GB, none", f"{few} tasks: {short:.1f} s", met)


def _growth(what: str, unit: str, once: Callable[[TeamFolder], float], size: int) -> Figure:
    with rig() as setup:
        teams = {team_in(setup.claws.workspace, str(history)): history for history in (size, size * 10)}
        for team, history in teams.items():
            creation.create_team(team, "user", TeamSpec("shop", (MemberSpec("alice"),)))
            for _ in range(history):
                once(team)
        # In turns, so that a change in the machine's speed falls on both.
        small, large = zip(*([once(team) for team in teams] for _ in range(SAMPLES)), strict=True)
    flat = statistics.median(large) <= statistics.median(small) * NOISE
    baseline = f"after {size:,}: {milliseconds(small)}"
    return Figure(f"{what} after {size * 10:,} {unit}", milliseconds(large), "no growth", baseline, flat)


def _send(team: TeamFolder) -> float:
    start = time.monotonic()
    sent = mail.send(team, "lead", "alice", "A message of an ordinary length. " * 6)
    seconds = time.monotonic() - start
    inbox.mark_read(team, "alice", [sent.messages[0].id])
    return seconds


def _claim(team: TeamFolder) -> float:
    task = task_queue.create(team, "user", "A task")
    start = time.monotonic()
    claiming.claim(team, "alice", task.id)
    seconds = time.monotonic() - start
    completion.complete(team, "alice", task.id)
    return seconds


def _drain(size: int, number: int) -> tuple[float, int, int]:
    """Seconds taken, the most memory in use, and how many tasks were not given out and completed exactly once."""
    given: Counter[str] = Counter()

    def work(request: ReceivedRequest) -> ToolUse | str:
        if not (found := re.search(r"Task #(\d+): ", request.new_text)):
            return "Done."
        given[found[1]] += 1
        return use("TeamTaskComplete", task_id=found[1])

    with rig() as setup:
        team, chance = setup.claws.team, random.Random(1)
        setup.model.always("member*", work)
        start_team(setup, size, prompt=None)
        pids = [setup.claws.supervisor_pid(), *(agent.pid for agent in overview(team).agents if agent.pid)]
        pausing.pause(team, "user")
        for position in range(number):
            blockers = chance.sample(range(1, position + 1), min(position, chance.randint(0, 2)))
            task_queue.create(team, "user", f"Step {position + 1}", blocked_by=list(map(str, blockers)))
        start = time.monotonic()
        # A resume would also replace the supervisor, which is no part of what is measured.
        info_file(team).update(paused=None)
        supervision.ring_everyone(team)
        while task_index.read(team).completed < number:
            assert time.monotonic() - start < 1800, "the queue did not drain"
            time.sleep(0.05)
        seconds = time.monotonic() - start
        setup.claws.settle()
        # Python hands little back to the system, so the end is the peak; looking earlier would slow the team.
        memory = pss(pids)
        done = {view.task.id for view in task_queue.list_tasks(team, "user") if view.task.status == "completed"}
    return seconds, memory, sum(given[each] != 1 or each not in done for each in map(str, range(1, number + 1)))
