"""Runs the demo in a workstation with no terminal, holding the scripted model still for each picture."""

import asyncio
import re
import threading
import time
from pathlib import Path

from claws_tui.demo.tour import Tour
from claws_tui.state.agents import AgentState
from claws_tui.state.inbox import NoticeKind
from claws_tui.team.status.team_view import OwnTeam
from claws_tui.ui.app.workstation import Workstation

FOLDER = Path(__file__).parent.parent / "screenshots"
USUAL = (140, 38)
SMALL = (80, 24)
WIDE = (200, 50)
# The request at which each agent is held: backend has met the failing check, and frontend the conflict warning.
MIDWAY = {"backend": 6, "frontend": 5}


class HeldScript:
    """The demo's script, but an agent's request waits while `hold` says so."""

    def __init__(self, script):
        self._script = script
        self._counts = {}
        self._lock = threading.Lock()
        self.hold = lambda agent, number: number == MIDWAY.get(agent)
        self.held = set()

    def __call__(self, request):
        with self._lock:
            number = self._counts[request.agent] = self._counts.get(request.agent, 0) + 1
        while self.hold(request.agent, number):
            self.held.add(request.agent)
            time.sleep(0.05)
        self.held.discard(request.agent)
        return self._script(request)


def portable(svg):
    """Returns the picture with no font to fetch, no trace of this machine, and letters as wide as Rich's cells."""
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code", '"DejaVu Sans Mono", Menlo').replace("font-size: 20px", "font-size: 20.264px")
    return re.sub(r"terminal-\d+", "t", svg).replace("<svg ", '<svg xml:space="preserve" ', 1)


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.1)


async def shoot(pilot, name, *keys, size=USUAL):
    await pilot.resize_terminal(*size)
    await pilot.press(*keys)
    await pilot.pause(1)
    await pilot.app.workers.wait_for_complete()
    await pilot.pause(0.5)
    (FOLDER / f"{name}.svg").write_text(portable(pilot.app.export_screenshot(simplify=True)))
    print(f"screenshots/{name}.svg")
    while pilot.app.screen is not pilot.app.main:
        await pilot.press("escape")


async def follow(tour, script):
    app = Workstation(OwnTeam(tour.team))
    async with app.run_test(size=USUAL) as pilot:
        tour.start()
        await until(
            lambda: script.held == set(MIDWAY) and app.commits_ahead and app.snapshot.agents["backend"].warnings
        )
        await shoot(pilot, "workstation", "escape", "2")
        await shoot(pilot, "small", size=SMALL)
        await shoot(pilot, "board", "b", size=(120, 24))
        app.theme = "light"
        await shoot(pilot, "light", size=WIDE)
        app.theme = "dark"

        script.hold = lambda agent, number: agent == "lead" and app.view.overview().completed == 3
        await until(lambda: "lead" in script.held and app.snapshot.agents["qa"].state is AgentState.IDLE)
        await shoot(pilot, "review", "g")
        await shoot(pilot, "merge", "M", size=(100, 30))
        await shoot(pilot, "inbox", "i", size=(120, 30))
        await shoot(pilot, "timeline", "e", size=(120, 30))
        script.hold = lambda agent, number: False
        await until(lambda: any(each.notice_kind is NoticeKind.FINISHED for each in app.snapshot.mail))
        await shoot(pilot, "history", "H", size=(120, 30))


def main():
    FOLDER.mkdir(exist_ok=True)
    tour = Tour(pace=0.1, interactive=False)
    tour.script = script = HeldScript(tour.script)
    with tour:
        asyncio.run(follow(tour, script))


if __name__ == "__main__":
    main()
