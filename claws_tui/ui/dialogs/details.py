"""All that is known of one agent."""

import time

from textual.content import Content

from claws_tui.config.models import is_outside
from claws_tui.state.events import Event
from claws_tui.team.overview import AgentView
from claws_tui.text import count, money, tokens
from claws_tui.ui import describe
from claws_tui.ui.base import station
from claws_tui.ui.dialogs.dialog import Report
from claws_tui.ui.look import WARN, facts, joined, words
from claws_tui.ui.picture import Picture


class Details(Report[None]):
    def __init__(self, picture: Picture, agent: AgentView, ahead: int) -> None:
        super().__init__(describe.title_of(picture, agent.name), _facts(picture, agent, ahead))
        self._agent = agent.name

    async def team_changed(self, events: list[Event]) -> None:
        app = station(self)
        if agent := app.picture.agents.get(self._agent):
            self.text.show(_facts(app.picture, agent, app.ahead.get(agent.name, 0)))


def _facts(picture: Picture, agent: AgentView, ahead: int) -> Content:
    glyph, state, style = describe.state_of(picture, agent)
    task, used = picture.tasks.get(agent.current_task or ""), agent.usage
    cached = used.cache_read_tokens + used.cache_write_tokens
    spent = f"{tokens(used.input_tokens)} in, {tokens(used.output_tokens)} out, {tokens(cached)} cached"
    context = f"{tokens(agent.context_tokens)} of {tokens(agent.context_window)} tokens"
    outside = words("(an outside agent, only partly guarded)" * is_outside(agent.model), WARN)
    return facts(
        ("State", joined(words(f"{glyph} {state}", style), words(agent.doing(time.time())), gap=" · ")),
        ("Role", agent.role),
        ("Parent", describe.title_of(picture, agent.run.parent) if agent.run else None),
        ("Task", f"#{task.task.id} {task.task.subject}" if task else agent.run.task if agent.run else None),
        ("Model", joined(words(agent.model or ""), outside)),
        ("Permissions", agent.permission_mode if picture.own else None),
        ("Branch", f"{agent.branch}, {count(ahead, 'commit')} ahead" if agent.branch else None),
        ("Context", context if agent.context_window else None),
        ("Cost", f"{money(used.cost_usd)}: {spent}" if used.requests else None),
        ("Taint", agent.taint if picture.overview.classified else None),
        *(("Warning", words(warning, WARN, 1000)) for warning in agent.warnings),
    )
