"""From a model emitting a tool call to the first request that follows from it, both seen at the model server."""

import random
import threading
import time
from collections.abc import Callable, Iterator

from benchmarks.rig import Figure, Rig, latency, milliseconds, rig
from claws_tui.demo.server import ReceivedRequest, ToolUse, use
from claws_tui.state import inbox
from claws_tui.team.core import mail
from claws_tui.team.tasks import task_queue

# The machine is left to go quiet between two samples.
REST_SECONDS = 0.15


def measure(quick: bool) -> Iterator[Figure]:
    samples = 10 if quick else 50
    polled = f"a one-second poll: {milliseconds(_polled_mail(samples // 2))}"
    yield latency("`SendMessage` to the idle recipient's request", _mail(samples), 25, 60, polled)
    fresh = f"a fresh interpreter: {milliseconds(_spawns(samples // 5, 'fresh'))}"
    yield latency("`SpawnTeammate` to the teammate's first request", _spawns(samples // 2, "fork"), 80, None, fresh)
    yield latency("Task completed to the dependent task's first request", _handovers(samples), 40, None, polled)


def _emit(setup: Rig, agent: str, call: ToolUse, start: Callable[[], object]) -> float:
    """Has `agent` answer its next request, which `start` causes, with `call`. Returns when that was."""
    emitted, moments = threading.Event(), []

    def answer(request: ReceivedRequest) -> ToolUse:
        time.sleep(REST_SECONDS)
        moments.append(time.monotonic())
        emitted.set()
        return call

    setup.model.script(agent, answer)
    start()
    assert emitted.wait(60), f"{agent} made no request"
    # Looking for the outcome at once would take processor time from what is being measured.
    time.sleep(REST_SECONDS)
    return moments[0]


def _prompted(setup: Rig, agent: str, call: ToolUse) -> float:
    return _emit(setup, agent, call, lambda: mail.send(setup.claws.team, "user", agent, "Go."))


def _mail(samples: int) -> list[float]:
    with rig() as setup:
        setup.claws("create", "shop")
        for name in ("alice", "bob"):
            setup.claws("spawn", name)
        seconds = []
        for number in range(samples):
            emitted = _prompted(setup, "alice", use("SendMessage", to="bob", text=f"Letter {number}."))
            seconds.append(setup.model.heard("bob", f"Letter {number}.").at - emitted)
            setup.claws.settle()
        return seconds


def _polled_mail(samples: int) -> list[float]:
    """The same send, to a recipient that looks at its inbox once a second and then makes no request at all."""
    with rig() as setup:
        setup.claws("create", "shop", "--member", "bob")
        seen: dict[str, float] = {}
        done = threading.Event()

        def poll() -> None:
            while not done.wait(1):
                for message in inbox.unread(setup.claws.team, "bob"):
                    seen.setdefault(message.text, time.monotonic())

        poller = threading.Thread(target=poll)
        poller.start()
        emitted = {}
        for text in (f"Letter {number}." for number in range(samples)):
            time.sleep(random.uniform(0, 0.5))
            emitted[text] = _prompted(setup, "lead", use("SendMessage", to="bob", text=text))
            setup.claws.settle()
        time.sleep(1.1)
        done.set()
        poller.join()
        return [seen[text] - moment for text, moment in emitted.items()]


def _spawns(samples: int, launcher: str) -> list[float]:
    with rig(CLAWS_LAUNCHER=launcher) as setup:
        setup.claws("create", "shop")
        seconds = []
        for name in (f"member{number}" for number in range(samples)):
            emitted = _prompted(setup, "lead", use("SpawnTeammate", name=name, prompt="Say hello."))
            seconds.append(setup.model.request(name, 1).at - emitted)
            setup.claws.settle()
        return seconds


def _handovers(samples: int) -> list[float]:
    with rig() as setup:
        setup.claws("create", "shop")
        for name in ("alice", "bob"):
            setup.claws("spawn", name)
        return [_hand_over(setup, str(number * 2 + 1), str(number * 2 + 2)) for number in range(samples)]


def _hand_over(setup: Rig, first: str, second: str) -> float:
    def add_tasks() -> None:
        task_queue.create(setup.claws.team, "user", "First", owner="alice")
        task_queue.create(setup.claws.team, "user", "Second", owner="bob", blocked_by=[first])

    setup.model.script("bob", use("TeamTaskComplete", task_id=second))
    emitted = _emit(setup, "alice", use("TeamTaskComplete", task_id=first), add_tasks)
    arrived = setup.model.heard("bob", f"Task #{second}: ").at
    setup.claws.settle()
    return arrived - emitted
