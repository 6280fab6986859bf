"""Doing what the user types, for the workstation's message box and `claws attach` alike."""

import math
import time
from dataclasses import replace

from claws_tui.config.names import LEAD
from claws_tui.console import addressing
from claws_tui.console.binding import Binding
from claws_tui.console.outcome import Outcome
from claws_tui.errors import ClawsError, explain
from claws_tui.state.runs import run_file
from claws_tui.team.view import TeamView
from claws_tui.text import plain


def pasted(text: str) -> str:
    """Terminals send the lines of a paste with carriage returns."""
    return plain(text.replace("\r\n", "\n").replace("\r", "\n"))


class Console:
    def __init__(self, view: TeamView, chosen: str = LEAD) -> None:
        self.view = view
        # Who gets the messages when nothing is focused.
        self.chosen = chosen
        self.binding: Binding | None = None
        # While set, mail is refused with these words.
        self.refusal: str | None = None

    @property
    def recipient(self) -> str:
        return binding.name if (binding := self.binding) else self.chosen

    @property
    def label(self) -> str:
        title = addressing.title_of(self.view, self.recipient)
        return f"to {title} (focused)" if self.binding else f"to {title}"

    @property
    def lapses_in(self) -> float | None:
        """Seconds until it is worth calling `lapse`, if ever."""
        at = self.binding.lapses_at if self.binding else math.inf
        return max(0.05, at - time.time()) if at < math.inf else None

    def lapse(self) -> str | None:
        """End a binding whose time is up or whose sub-agent has gone, and return the words for that."""
        if not (binding := self.binding) or (time.time() < binding.lapses_at and self._can_hear(binding.name)):
            return None
        self.binding = None
        return f"The focus on {binding.title} has lapsed. Messages go {self.label} again."

    def _can_hear(self, name: str) -> bool:
        team = self.view.folder
        return not (team and addressing.is_subagent(name)) or run_file(team, name).get().takes_messages

    def submit(self, line: str, chosen: str | None = None) -> Outcome:
        """It blocks, and never raises. `chosen` is whom the line was typed to, if that may have changed since."""
        try:
            outcome = self._run(line, chosen or self.chosen)
        except Exception as error:
            outcome = Outcome(explain(error), is_error=True)
        return replace(outcome, text=plain(outcome.text), title=plain(outcome.title))

    def turn_to(self, outcome: Outcome) -> None:
        """For a front end with one pane, where to open an agent is to address it."""
        if name := outcome.argument if outcome.action == "open_agent" else outcome.recipient:
            self.chosen, self.binding = name, None

    def _run(self, line: str, chosen: str) -> Outcome:
        # The commands import most of the team's operations, which the first frame does not need.
        from claws_tui.console import commands
        from claws_tui.console.asked import Asked

        addressed = addressing.parse(line)
        if (lapsed := self.lapse()) and not addressed.names:
            raise ClawsError(f"Not sent. {lapsed}")
        names = list(dict.fromkeys(addressing.resolve(self.view, name) for name in addressed.names))
        if len(names) == 1 and not addressed.text.strip():
            self.binding = None
            return Outcome(recipient=names[0])
        names = ["*"] if "*" in names else names or [self.binding.name if self.binding else chosen]
        if self.binding and self.binding.name in names:
            self.binding = replace(self.binding, last_used=time.time())
        if not (called := commands.parse(addressed.text)):
            return self._send(names, addressed.text)
        command, argument = called
        if len(names) > 1:
            raise ClawsError(f"/{command.name} is for one agent at a time.")
        if argument and not command.arguments:
            raise ClawsError(
                f"/{command.name} takes nothing after it. To run it on someone else: @name /{command.name}."
            )
        result = command.run(Asked(self, names[0], argument))
        return Outcome(result) if isinstance(result, str) else result

    def _send(self, names: list[str], text: str) -> Outcome:
        if self.refusal:
            raise ClawsError(self.refusal)
        text = text[1:] if text.startswith("//") and text[2:3].isalpha() else text
        receipts: list[str] = []
        for name in names:
            try:
                receipts.append(addressing.send(self.view, name, text))
            except ClawsError as error:
                raise ClawsError(" ".join([*receipts, str(error)])) from error
        return Outcome(" ".join(receipts))
