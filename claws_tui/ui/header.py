"""The top line: the team, who is working, who needs you, the tasks and the cost."""

from textual.content import Content
from textual.widget import Widget

from claws_tui.state.agents import AgentState
from claws_tui.state.roster import TeamState
from claws_tui.ui.base import station
from claws_tui.ui.describe import NEEDS_YOU
from claws_tui.ui.look import ACCENT, BAD, GOOD, MUTED, WARN, bar, joined, spread, words
from claws_tui.ui.picture import Picture


class Header(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._painted = Content()

    def look_again(self) -> None:
        if not headline(station(self).picture, self.size.width).is_same(self._painted):
            self.refresh()

    def render(self) -> Content:
        self._painted = headline(station(self).picture, self.size.width)
        return self._painted


def headline(picture: Picture, width: int) -> Content:
    overview, agents = picture.overview, picture.agents.values()
    working = sum(agent.state is AgentState.WORKING for agent in agents)
    failed = sum(agent.state is AgentState.FAILED for agent in agents)
    needing = sum(map(picture.needs_user, agents)) - failed
    waiting = sum(agent.state is AgentState.WAITING and not picture.needs_user(agent) for agent in agents)
    total = overview.pending + overview.in_progress + overview.completed
    # Each with how soon it is left out on a narrow screen.
    parts = [
        (0, words(overview.name, "bold", max(12, width // 5))),
        (5, words(picture.branch or "" if picture.own else "Claude Code", MUTED, 30)),
        (0, _team_state(picture, working + waiting + needing + failed)),
        (2, words(f"● {working} working" if working else "", GOOD)),
        (2, words(f"◔ {waiting} waiting" if waiting else "", WARN)),
        (0, words(f"{NEEDS_YOU} {needing} need{'s' * (needing == 1)} you" if needing else "", f"bold {WARN}")),
        (0, words(f"✗ {failed} failed" if failed else "", f"bold {BAD}")),
        (3, joined(words("tasks", MUTED), f"{overview.completed}/{total}") if total else Content()),
        (6, bar(overview.completed, total, 12) if total else Content()),
    ]
    right = joined(
        words("scripted model" * overview.demo, ACCENT),
        _sandbox(picture),
        words(overview.taint if overview.classified else "", WARN),
        _cost(picture),
        gap="  ",
    )
    for limit in range(7, 0, -1):
        left = joined(*(part for rank, part in parts if rank < limit), gap="  ")
        if left.cell_length + right.cell_length + 2 <= width:
            break
    return spread(left, right, width)


def _team_state(picture: Picture, notable: int) -> Content:
    state = picture.overview.state
    if state is TeamState.PAUSED:
        return words("‖ paused", f"bold {WARN}")
    if state is TeamState.RUNNING:
        return words("" if notable else "○ nobody working", MUTED)
    return words(f"■ {state.replace('_', ' ')}" if picture.overview.exists else "", MUTED)


def _sandbox(picture: Picture) -> Content:
    warning = {"none": "no sandbox", "off": "sandbox off"}.get(picture.overview.sandbox)
    return words(f"△ {warning}" if warning and picture.own else "", WARN)


def _cost(picture: Picture) -> Content:
    overview = picture.overview
    if not picture.own:
        return Content()
    share = overview.usage.priced_usd / overview.budget_usd if overview.budget_usd else 0
    label = "cost " if overview.usage.cost_usd is None else ""
    return words(label + overview.spending, f"bold {BAD}" if share >= 1 else f"bold {WARN}" if share >= 0.8 else "")
