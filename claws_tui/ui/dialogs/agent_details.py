"""The dialog with all that is known of one agent."""

import time

from textual.content import Content

from claws_tui.config.models import is_external
from claws_tui.state.events import Event
from claws_tui.team.status.overview import AgentView
from claws_tui.text import count, money, tokens
from claws_tui.ui.context import app_context
from claws_tui.ui.dialogs.base import TextDialog
from claws_tui.ui.model.snapshot import TeamSnapshot
from claws_tui.ui.style import formatters
from claws_tui.ui.style.content import facts, inline, joined
from claws_tui.ui.style.theme import WARN


class AgentDetails(TextDialog[None]):
    def __init__(self, snapshot: TeamSnapshot, agent: AgentView, ahead: int) -> None:
        super().__init__(formatters.title_of(snapshot, agent.name), _facts(snapshot, agent, ahead))
        self._agent = agent.name

    async def team_changed(self, events: list[Event]) -> None:
        app = app_context(self)
        if agent := app.snapshot.agents.get(self._agent):
            self.text.show(_facts(app.snapshot, agent, app.commits_ahead.get(agent.name, 0)))


def _facts(snapshot: TeamSnapshot, agent: AgentView, ahead: int) -> Content:
    glyph, state, style = formatters.state_of(snapshot, agent)
    task = snapshot.tasks.get(agent.current_task or "")
    used = agent.usage
    cached = used.cache_read_tokens + used.cache_write_tokens
    spent = f"{tokens(used.input_tokens)} in, {tokens(used.output_tokens)} out, {tokens(cached)} cached"
    task_text = agent.run.task if agent.run else None
    if task:
        task_text = f"#{task.task.id} {task.task.subject}"
    context = f"{tokens(agent.context_tokens)} of {tokens(agent.context_window)} tokens"
    external = inline("(an external agent, only partly guarded)" if is_external(agent.model) else "", WARN)
    return facts(
        ("State", joined(inline(f"{glyph} {state}", style), inline(agent.doing(time.time())), gap=" · ")),
        ("Role", agent.role),
        ("Parent", formatters.title_of(snapshot, agent.run.parent) if agent.run else None),
        ("Task", task_text),
        ("Model", joined(inline(agent.model or ""), external)),
        ("Permissions", agent.permission_mode if snapshot.own else None),
        ("Branch", f"{agent.branch}, {count(ahead, 'commit')} ahead" if agent.branch else None),
        ("Context", context if agent.context_window else None),
        ("Cost", f"{money(used.cost_usd)}: {spent}" if used.requests else None),
        ("Level", agent.taint if snapshot.overview.classified else None),
        *(("Warning", inline(warning, WARN, 1000)) for warning in agent.warnings),
    )
