"""Answering an external agent's requests for permission at the gate that our own agents pass."""

import asyncio
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from claws_tui.agent.core.context import AgentContext
from claws_tui.agent.core.tool_runner import AgentCallbacks
from claws_tui.agent.drivers.acp.tool_call import AcpToolCall
from claws_tui.errors import ClawsError, explain, is_bug
from claws_tui.state import agents
from claws_tui.team.checkouts import edit_tracking
from claws_tui.text import one_line
from claws_tui.tools import gate, registry
from claws_tui.tools.base import Access, Call, Tool
from claws_tui.tools.inputs import ExternalInput

_KINDS_OF_ACCESS = {"execute": Access.COMMAND} | dict.fromkeys(("edit", "delete", "move"), Access.EDIT)


@dataclass(frozen=True)
class Denial:
    """A call that was not allowed."""

    headline: str
    reason: str
    # Nothing refused the call: claws failed while checking it.
    is_bug: bool

    def __str__(self) -> str:
        return f"{self.headline}: {self.reason}"


def announce(context: AgentContext, action: AcpToolCall, folder: Path) -> None:
    """Records what is about to be written, so that work in the shared tree can be told from the user's own."""
    for path in action.written(folder):
        if path not in action.announced:
            action.announced.add(path)
            edit_tracking.before_tool(context.team, context.name, path, action.command or "")


class Permissions:
    def __init__(self, context: AgentContext) -> None:
        self._context = context
        self._denials: list[Denial] = []
        self._last_was_denied = False
        self._open: set[asyncio.Task[bool]] = set()
        self._one_at_a_time = asyncio.Lock()

    def take_denials(self) -> tuple[list[Denial], bool]:
        """Returns and forgets the calls that were not allowed, and whether the agent asked for nothing after them."""
        denials = self._denials
        self._denials = []
        return denials, bool(denials) and self._last_was_denied

    def withdraw(self) -> None:
        """Forgets the denials and cancels the open requests."""
        self._denials = []
        self.close_requests()

    def close_requests(self) -> None:
        """Cancels the open requests. One that outlived its turn would hold up every later one."""
        for task in self._open:
            task.cancel()

    async def decide(self, action: AcpToolCall) -> bool | None:
        """Returns whether the call is allowed, or None if the turn was cut short before there was an answer."""
        task = asyncio.create_task(self._decide(action))
        self._open.add(task)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            self._open.discard(task)
        return None if task.cancelled() else task.result()

    async def _decide(self, action: AcpToolCall) -> bool:
        context = self._context
        folder = agents.working_folder(context.team, context.name)
        async with self._one_at_a_time:
            await context.hold_while_paused()
            context.working(action.headline(folder))
            try:
                await context.in_thread(lambda cancel: self._check(action, folder, cancel))
            except Exception as error:
                action.refused = True
                denial = Denial(action.headline(folder), explain(error), is_bug(error))
                context.log.problem("  " + one_line(denial.reason, 400))
                self._denials.append(denial)
            self._last_was_denied = action.refused
        return not action.refused

    def _check(self, action: AcpToolCall, folder: Path, cancel: threading.Event) -> None:
        context = self._context
        if not action.can_allow_once:
            raise ClawsError(
                "Not allowed: the agent offers no way to allow this only once, and after `always` it would stop "
                "asking. The user can allow it in that agent's own settings."
            )
        tools = {tool.name: tool for tool in registry.tools_for(context.team, context.name, context.definition)}
        # A team tool passes the gate in `claws mcp`.
        if action.team_tool in tools or action.kind == "think":
            return
        calls = action.as_ours(folder)
        if not calls:
            needed = _KINDS_OF_ACCESS.get(action.kind)
            if needed and not any(tool.access is needed for tool in tools.values()):
                raise ClawsError("Your role's tools do not include that.")
            external = Tool(
                action.tool_name(folder), action.title, ExternalInput, lambda call, arguments: "", Access.EXTERNAL
            )
            offered = registry.tools_for(context.team, context.name, context.definition, [external])
            tools = {tool.name: tool for tool in ([external] if needed else offered) if tool.access is Access.EXTERNAL}
            calls = [(external.name, action.input or {"title": action.title})]
        for name, arguments in calls:
            if name not in tools:
                raise ClawsError(f"Your role's tools do not include {name}.")
            call_id = f"outside_{os.urandom(8).hex()}"
            callbacks = AgentCallbacks(context, call_id, action.headline(folder))
            call = Call(context.team, context.name, call_id, callbacks, cancel)
            gate.authorize(tools[name], call, tools[name].input_type.parse(arguments))
        announce(context, action, folder)
