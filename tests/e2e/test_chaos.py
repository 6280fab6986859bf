"""A team works through a graph of tasks and merges each, while its processes are killed and its API misbehaves.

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
from claws_tui.state import events, locations, submissions, task_index
from claws_tui.state.tasks import all_tasks, details_file
from claws_tui.team.core import mail
from claws_tui.team.lifecycle import pausing
from claws_tui.team.status.overview import overview
from claws_tui.team.status.quiescence import is_settled
from claws_tui.team.tasks import task_queue
from claws_tui.team.tasks.claiming import held_task
from tests.harness import Answer, ApiError, git, processes_under, use, wait_for

KILLS = int(os.environ.get("CHAOS_KILLS", "10"))
SEED = int(os.environ.get("CHAOS_SEED", "7"))
TEAMMATES = ["ann", "ben", "cat", "dan"]
_MERGES = ("log", "--first-parent", "--merges", "--format=%P", "main")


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
                to=faults.choice([name for name in TEAMMATES if name != request.agent]),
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

    def choose_victim():
        in_queue = [each.actor for each in submissions.queued(team) if each.is_active]
        return dice.choice(in_queue if in_queue and dice.random() < 0.5 else [*TEAMMATES, "lead", None])

    model.always("[abcd]*", teammate)
    claws.settings(autoMerge=True, verify="sleep 0.1")
    claws("create", "chaos")
    for name in TEAMMATES:
        claws("spawn", name, "--isolation", "worktree")
    sent = []
    while tally["agent kills"] + tally["supervisor kills"] < KILLS or tally["of them in the merge queue"] < KILLS / 5:
        while task_index.read(team).pending < 6:
            add_task()
        sent += mail.send(team, "user", dice.choice([*TEAMMATES, "lead", "*"]), f"letter {len(sent)}").messages
        time.sleep(dice.random() * 0.4)
        victim = choose_victim()
        if pid := recorded_pid(locations.process_record(team, victim) if victim else locations.supervisor_record(team)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                tally["agent kills" if victim else "supervisor kills"] += 1
                tally["of them in the merge queue"] += any(each.actor == victim for each in submissions.queued(team))
        revive()

    wait_for(
        lambda: (
            revive() or (is_settled(team) and not task_index.read(team).pending and not task_index.read(team).claimed)
        )
    )
    claws("stop", "--wait")

    finished = all_tasks(team)
    assert {task.status for task in finished} == {"completed"}
    assert not submissions.queued(team) and not git(claws.workspace, "status", "--porcelain")
    landed = git(claws.workspace, "rev-list", "main").split()
    for details in (details_file(team, task.id).get() for task in finished):
        assert details.commit is None or (details.commit in landed and details.merged and details.checked)
    merged_tips = [line.split()[1] for line in git(claws.workspace, *_MERGES).splitlines()]
    assert merged_tips and len(merged_tips) == len(set(merged_tips))
    history = events.recent(team, 10**6)
    completions = Counter(re.search(r"#(\d+)", event.text)[1] for event in history if event.kind == "task.completed")
    assert max(completions.values()) == 1
    letters = 0
    for name in (*TEAMMATES, "lead"):
        recorded = Counter(each for entry in claws.transcript(name) for each in entry.get("mail", ()))
        accepted = {message.id for message in (*claws.mail(name), *sent) if message.to == name}
        assert recorded == dict.fromkeys(accepted, 1)
        letters += len(accepted)
    for name in TEAMMATES:
        calls = [line for path in team.worktree(name).glob("calls-*") for line in path.read_text().split()]
        assert len(calls) == len(set(calls)) and not (team.worktree(name) / "from-a-broken-stream").exists()
    assert not processes_under(claws.workspace)
    git(claws.workspace, "fsck", "--no-dangling")
    print(f"\n{len(finished)} tasks, {letters} messages, {dict(tally)}")
