"""The top line: the team, who is working, who needs you, the tasks and the cost."""

from textual.content import Content
from textual.widget import Widget

from claws_tui.state.agents import AgentState
from claws_tui.state.roster import TeamState
from claws_tui.ui.context import app_context
from claws_tui.ui.model.snapshot import TeamSnapshot
from claws_tui.ui.style.content import bar, inline, joined, spread
from claws_tui.ui.style.formatters import NEEDS_YOU
from claws_tui.ui.style.theme import ACCENT, BAD, GOOD, MUTED, WARN


class Header(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._painted = Content()

    def refresh_view(self) -> None:
        if not headline(app_context(self).snapshot, self.size.width).is_same(self._painted):
            self.refresh()

    def render(self) -> Content:
        self._painted = headline(app_context(self).snapshot, self.size.width)
        return self._painted


def headline(snapshot: TeamSnapshot, width: int) -> Content:
    """Returns the header's line, leaving out the least important parts until it fits."""
    overview = snapshot.overview
    agents = snapshot.agents.values()
    working = sum(agent.state is AgentState.WORKING for agent in agents)
    failed = sum(agent.state is AgentState.FAILED for agent in agents)
    needing = sum(map(snapshot.needs_user, agents)) - failed
    waiting = sum(agent.state is AgentState.WAITING and not snapshot.needs_user(agent) for agent in agents)
    total = overview.pending + overview.in_progress + overview.completed
    needs = "needs" if needing == 1 else "need"
    # The higher a part's rank, the sooner it is left out on a narrow screen.
    parts = [
        (0, inline(overview.name, "bold", max(12, width // 5))),
        (5, inline(snapshot.branch or "" if snapshot.own else "Claude Code", MUTED, 30)),
        (0, _team_state(snapshot, working + waiting + needing + failed)),
        (2, inline(f"● {working} working" if working else "", GOOD)),
        (2, inline(f"◔ {waiting} waiting" if waiting else "", WARN)),
        (0, inline(f"{NEEDS_YOU} {needing} {needs} you" if needing else "", f"bold {WARN}")),
        (0, inline(f"✗ {failed} failed" if failed else "", f"bold {BAD}")),
        (3, joined(inline("tasks", MUTED), f"{overview.completed}/{total}") if total else Content()),
        (6, bar(overview.completed, total, 12) if total else Content()),
    ]
    right = joined(
        inline("scripted model" if overview.demo else "", ACCENT),
        _sandbox(snapshot),
        inline(overview.taint if overview.classified else "", WARN),
        _cost(snapshot),
        gap="  ",
    )
    for limit in range(7, 0, -1):
        left = joined(*(part for rank, part in parts if rank < limit), gap="  ")
        if left.cell_length + right.cell_length + 2 <= width:
            break
    return spread(left, right, width)


def _team_state(snapshot: TeamSnapshot, notable: int) -> Content:
    state = snapshot.overview.state
    if state is TeamState.PAUSED:
        return inline("‖ paused", f"bold {WARN}")
    if state is TeamState.RUNNING:
        return inline("" if notable else "○ nobody working", MUTED)
    return inline(f"■ {state.replace('_', ' ')}" if snapshot.overview.exists else "", MUTED)


def _sandbox(snapshot: TeamSnapshot) -> Content:
    warning = {"none": "no sandbox", "off": "sandbox off"}.get(snapshot.overview.sandbox)
    return inline(f"△ {warning}" if warning and snapshot.own else "", WARN)


def _cost(snapshot: TeamSnapshot) -> Content:
    overview = snapshot.overview
    if not snapshot.own:
        return Content()
    share = overview.usage.priced_usd / overview.budget_usd if overview.budget_usd else 0
    label = "cost " if overview.usage.cost_usd is None else ""
    style = ""
    if share >= 1:
        style = f"bold {BAD}"
    elif share >= 0.8:
        style = f"bold {WARN}"
    return inline(label + overview.spending, style)
