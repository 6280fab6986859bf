"""Runs the lines that the user types, for the workstation's message box and `claws attach` alike."""

import math
import time
from dataclasses import replace

from claws_tui.config.names import LEAD
from claws_tui.console import addressing
from claws_tui.console.focus import Binding
from claws_tui.console.result import FrontEndAction, LineResult
from claws_tui.console.state import ConsoleState
from claws_tui.errors import ClawsError, explain
from claws_tui.state.subagent_runs import run_file
from claws_tui.team.core.mail import EVERYONE
from claws_tui.team.status.team_view import TeamView
from claws_tui.text import plain


def pasted(text: str) -> str:
    """Returns pasted text with plain newlines and no escapes. Terminals end a paste's lines with carriage returns."""
    return plain(text.replace("\r\n", "\n").replace("\r", "\n"))


class Console:
    """Runs typed lines against one team, and knows whom they are addressed to."""

    def __init__(self, view: TeamView, chosen: str = LEAD) -> None:
        self._state = ConsoleState(view)
        # Who gets the messages when nothing is focused.
        self.chosen = chosen
        # While set, messages are refused with this text.
        self.refusal: str | None = None

    @property
    def view(self) -> TeamView:
        return self._state.view

    @property
    def binding(self) -> Binding | None:
        return self._state.binding

    @property
    def recipient(self) -> str:
        # Read once, since the thread that runs lines may clear it.
        binding = self.binding
        return binding.name if binding else self.chosen

    @property
    def recipient_title(self) -> str:
        title = addressing.title_of(self.view, self.recipient)
        return f"{title} (focused)" if self.binding else title

    @property
    def label(self) -> str:
        return f"to {self.recipient_title}"

    @property
    def lapses_in(self) -> float | None:
        """Returns the seconds until `lapse` should be called, or None if no binding will lapse."""
        binding = self.binding
        if binding is None or binding.lapses_at == math.inf:
            return None
        return max(0.05, binding.lapses_at - time.time())

    def lapse(self) -> str | None:
        """Ends a binding whose time is up or whose sub-agent has gone, and returns what to tell the user."""
        binding = self.binding
        if binding is None or (time.time() < binding.lapses_at and self._takes_messages(binding.name)):
            return None
        self._state.binding = None
        return f"The focus on {binding.title} has lapsed. Messages go {self.label} again."

    def _takes_messages(self, name: str) -> bool:
        team = self.view.folder
        if team and addressing.is_subagent(name):
            return run_file(team, name).get().takes_messages
        return True

    def submit(self, line: str, chosen: str | None = None) -> LineResult:
        """Runs `line`. Blocks, and never raises. `chosen` is whom it was typed to, if that may have changed since."""
        try:
            result = self._run(line, chosen or self.chosen)
        except Exception as error:
            result = LineResult(explain(error), is_error=True)
        return replace(result, text=plain(result.text), title=plain(result.title))

    def switch_recipient(self, result: LineResult) -> None:
        """Addresses the agent that `result` names. In a front end with one pane, opening an agent addresses it."""
        name = result.argument if result.action is FrontEndAction.OPEN_AGENT else result.recipient
        if name:
            self.chosen = name
            self._state.binding = None

    def _run(self, line: str, chosen: str) -> LineResult:
        # The commands import most of the team's operations, which the first frame does not need.
        from claws_tui.console import commands
        from claws_tui.console.command import CommandContext

        addressed = addressing.parse(line)
        lapsed = self.lapse()
        if lapsed and not addressed.names:
            raise ClawsError(f"Not sent. {lapsed}")
        names = list(dict.fromkeys(addressing.resolve(self.view, name) for name in addressed.names))
        if len(names) == 1 and not addressed.text.strip():
            self._state.binding = None
            return LineResult(recipient=names[0])
        if EVERYONE in names:
            names = [EVERYONE]
        elif not names:
            names = [self.binding.name if self.binding else chosen]
        if self.binding and self.binding.name in names:
            self._state.binding = replace(self.binding, last_used=time.time())
        parsed = commands.parse(addressed.text)
        if not parsed:
            return self._send(names, addressed.text)
        command, argument = parsed
        if len(names) > 1:
            raise ClawsError(f"/{command.name} is for one agent at a time.")
        if argument and not command.arguments:
            raise ClawsError(
                f"/{command.name} takes nothing after it. To run it on someone else: @name /{command.name}."
            )
        result = command.run(CommandContext(self._state, names[0], argument))
        return LineResult(result) if isinstance(result, str) else result

    def _send(self, names: list[str], text: str) -> LineResult:
        if self.refusal:
            raise ClawsError(self.refusal)
        if text.startswith("//") and text[2:3].isalpha():
            text = text[1:]
        receipts: list[str] = []
        for name in names:
            try:
                receipts.append(addressing.send(self.view, name, text))
            except ClawsError as error:
                raise ClawsError(" ".join([*receipts, str(error)])) from error
        return LineResult(" ".join(receipts))
