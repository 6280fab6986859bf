"""A team works through a graph of tasks while its processes are killed and its API misbehaves.

CHAOS_KILLS and CHAOS_SEED make a longer or another run: `CHAOS_KILLS=200 scripts/test -s --timeout 0 -k chaos`.
"""

import contextlib
import os
import random
import re
import signal
import time
from collections import Counter

from claws_tui.shell.processes import recorded_pid
from claws_tui.state import events, locations, task_index
from claws_tui.state.tasks import all_tasks
from claws_tui.team.core import mail
from claws_tui.team.lifecycle import pausing
from claws_tui.team.status.overview import overview
from claws_tui.team.status.quiescence import is_settled
from claws_tui.team.tasks import task_queue
from claws_tui.team.tasks.claiming import held_task
from tests.harness import Answer, ApiError, git, processes_under, use, wait_for

KILLS = int(os.environ.get("CHAOS_KILLS", "10"))
SEED = int(os.environ.get("CHAOS_SEED", "7"))
LEAD_AND_TEAMMATES = ["ann", "ben", "cat", "dan"]


def test_chaos(claws, model):
    dice, faults, team, tally = random.Random(SEED), random.Random(SEED + 1), claws.team, Counter()

    def teammate(request):
        if faults.random() < 0.15:
            tally["API faults"] += 1
            broken = Answer(
                [use("Bash", command="touch from-a-broken-stream")],
                fault=faults.choice(["dropped", "early", "overloaded"]),
            )
            return faults.choice(
                [ApiError(429, "rate_limit_error"), ApiError(529, "overloaded_error"), ApiError(500), broken]
            )
        if (task := held_task(team, request.agent)) is None:
            return "Nothing in hand."
        mark = f"{task.id}-{faults.getrandbits(40)}"
        return [
            use("Bash", command=f"echo {mark} >> calls-{task.id}-{request.agent}; sleep 0.{faults.randrange(3)}"),
            use(
                "SendMessage",
                to=faults.choice([name for name in LEAD_AND_TEAMMATES if name != request.agent]),
                text=f"note {mark}",
            ),
            use("TeamTaskComplete", task_id=task.id),
        ]

    def add_task():
        earlier = [task.id for task in all_tasks(team)][-8:]
        task_queue.create(team, "user", "Work", blocked_by=dice.sample(earlier, min(len(earlier), dice.randrange(3))))

    def revive():
        now = overview(team)
        if now.state != "running" or any(agent.state == "failed" for agent in now.agents):
            tally["resumes"] += 1
            pausing.resume(team, "user")

    model.always("[abcd]*", teammate)
    claws("create", "chaos")
    for name in LEAD_AND_TEAMMATES:
        claws("spawn", name, "--isolation", "worktree")
    sent = []
    while tally["agent kills"] + tally["supervisor kills"] < KILLS:
        while task_index.read(team).pending < 6:
            add_task()
        sent += mail.send(team, "user", dice.choice([*LEAD_AND_TEAMMATES, "lead", "*"]), f"letter {len(sent)}").messages
        time.sleep(dice.random() * 0.4)
        victim = dice.choice([*LEAD_AND_TEAMMATES, "lead", None])
        if pid := recorded_pid(locations.process_record(team, victim) if victim else locations.supervisor_record(team)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                tally["agent kills" if victim else "supervisor kills"] += 1
        revive()

    wait_for(
        lambda: (
            revive() or (is_settled(team) and not task_index.read(team).pending and not task_index.read(team).claimed)
        )
    )
    claws("stop", "--wait")

    finished = all_tasks(team)
    assert {task.status for task in finished} == {"completed"}
    history = events.recent(team, 10**6)
    completions = Counter(re.search(r"#(\d+)", event.text)[1] for event in history if event.kind == "task.completed")
    assert max(completions.values()) == 1
    letters = 0
    for name in (*LEAD_AND_TEAMMATES, "lead"):
        recorded = Counter(each for entry in claws.transcript(name) for each in entry.get("mail", ()))
        accepted = {message.id for message in (*claws.mail(name), *sent) if message.to == name}
        assert recorded == dict.fromkeys(accepted, 1)
        letters += len(accepted)
    for name in LEAD_AND_TEAMMATES:
        calls = [line for path in team.worktree(name).glob("calls-*") for line in path.read_text().split()]
        assert len(calls) == len(set(calls)) and not (team.worktree(name) / "from-a-broken-stream").exists()
    assert not processes_under(claws.workspace)
    git(claws.workspace, "fsck", "--no-dangling")
    print(f"\n{len(finished)} tasks, {letters} messages, {dict(tally)}")
