"""What `claws attach` has to tell about one agent: its log, its state, its requests and its mail to the user."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from claws_tui.config.names import LEAD, USER
from claws_tui.console import addressing
from claws_tui.console.following import EARLIER_LINES, changes
from claws_tui.errors import ClawsError
from claws_tui.state import inbox, protocol, runs
from claws_tui.state.files import version_of
from claws_tui.state.roster import roster_file
from claws_tui.team import approvals
from claws_tui.team.overview import agent_view
from claws_tui.team.view import OwnTeam
from claws_tui.terminal.lines import BLANK, CYAN, YELLOW, Line, Pen, line_of
from claws_tui.terminal.markdown import styled
from claws_tui.terminal.tail import Tail
from claws_tui.text import head_and_tail, money, one_line, plain

# A terminal that is a megabyte behind would spend minutes on what nobody can read.
_MOST_PAGES_BEHIND = 256
_LINES_AT_ONCE = 500
_SHOWN_CHARACTERS = 20_000
NOTE, WARNING, LETTER = Pen(dim=True), Pen(YELLOW), Pen(CYAN)


@dataclass(frozen=True)
class Report:
    # To print for good.
    lines: tuple[Line, ...] = ()
    # To show above the prompt until the next report.
    unfinished: tuple[Line, ...] = ()
    status: Line = BLANK


def lines_in(text: str, pen: Pen) -> list[Line]:
    return [line_of([(line.expandtabs(), pen)]) for line in plain(text).split("\n")]


class Reporter:
    def __init__(self, view: OwnTeam, name: str) -> None:
        self._view, self._team, self.name = view, view.folder, name
        self._tail = Tail(view.log(name), EARLIER_LINES)
        self._report = Report()
        self._asked: set[str] = set()
        self._letters = {message.id for message in inbox.history(self._team, USER, 50)}
        self._mail_version = version_of(inbox.path_of(self._team, USER))
        self.stop = threading.Event()

    def run(self, show: Callable[[Report], None]) -> None:
        """Until `stop` is set. An agent that does nothing causes no report."""
        for names in changes(self._tail.path.parent, self.stop):
            lines = self._news(look=names != {self._tail.path.name})
            before = self._report
            while not self.stop.is_set():
                batch = tuple(itertools.islice(lines, _LINES_AT_ONCE))
                now = replace(self._report, unfinished=tuple(map(styled, self._tail.unfinished()[-8:])))
                if batch or now != before:
                    show(replace(now, lines=batch))
                self._report = before = now
                if len(batch) < _LINES_AT_ONCE:
                    break

    def _news(self, look: bool) -> Iterator[Line]:
        if self._tail.pages_behind() > _MOST_PAGES_BEHIND:
            self._tail = Tail(self._tail.path, EARLIER_LINES)
            yield from lines_in("[Much output is left out here. `claws logs` has all of it.]", NOTE)
        yield from map(styled, self._tail.finished())
        # A team can be deleted, or its settings broken, under a pane that is left open.
        with contextlib.suppress(ClawsError, OSError):
            yield from self._look() if look else ()

    def _look(self) -> Iterator[Line]:
        team, name = self._team, self.name
        run = runs.run_file(team, name).get() if addressing.is_subagent(name) else None
        agent = agent_view(team, name, run=run)
        waiting = [each for each in approvals.pending(team) if each.agent == name] if agent.needs_user else []
        doing = "/approve, /approve always or /deny" if waiting else agent.doing(time.time())
        state = "needs you" if waiting else agent.state
        if run and run.outcome and run.takes_messages:
            state, doing = "done", "it takes follow-ups"
        parts = (addressing.title_of(self._view, name), state, one_line(doing, 70), money(agent.usage.cost_usd))
        status = line_of([(" · ".join(filter(None, parts)), WARNING if agent.needs_user else NOTE)])
        self._report = replace(self._report, status=status)
        for request in waiting:
            if request.id not in self._asked:
                heading = request.summary if request.is_diff else f"Allow {request.tool}?"
                yield from lines_in(f"{heading}\n{request.detail}", WARNING)
        self._asked = {request.id for request in waiting}
        yield from self._mail()

    def _mail(self) -> Iterator[Line]:
        """The lead's pane also shows what comes from no teammate: notices, and sub-agents' reports."""
        if (version := version_of(inbox.path_of(self._team, USER))) == self._mail_version:
            return
        letters, members = inbox.history(self._team, USER, 50), roster_file(self._team).get().names
        for letter in letters:
            is_ours = letter.sender == self.name or (self.name == LEAD and letter.sender not in members)
            if is_ours and letter.id not in self._letters and protocol.is_news(letter):
                text = head_and_tail(protocol.in_words(letter), _SHOWN_CHARACTERS)
                yield from lines_in(f"✉ {addressing.title_of(self._view, letter.sender)} to you: {text}", LETTER)
        self._letters, self._mail_version = {letter.id for letter in letters}, version
