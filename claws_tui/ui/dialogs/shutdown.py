"""The dialogs for leaving, and for shutting agents down with each one's answer in view."""

import math
import threading
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content

from claws_tui.config.names import USER
from claws_tui.state.agents import AgentState
from claws_tui.team.lifecycle import stopping
from claws_tui.team.lifecycle.stopping import ShutdownAnswer, ShutdownReply
from claws_tui.text import count
from claws_tui.ui.context import app_context
from claws_tui.ui.dialogs.base import TextDialog
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.model.snapshot import TeamSnapshot
from claws_tui.ui.style.content import fitted, inline, joined, multiline
from claws_tui.ui.style.formatters import name_of
from claws_tui.ui.style.theme import BAD, GOOD, MUTED, WARN

_REPLIES = {
    ShutdownReply.APPROVED: ("✓", GOOD),
    ShutdownReply.DECLINED: ("✗", WARN),
    ShutdownReply.SILENT: ("…", WARN),
    ShutdownReply.FORCED: ("■", BAD),
    ShutdownReply.NOT_RUNNING: ("■", MUTED),
    ShutdownReply.KEPT: ("○", MUTED),
}


class Leave(TextDialog[bool]):
    """Asks whether to shut the team down before leaving. The result is None if the user stays."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("leave")

    def __init__(self, snapshot: TeamSnapshot) -> None:
        running = [agent for agent in snapshot.agents.values() if agent.running or agent.state is AgentState.SPAWNING]
        working = sum(agent.state is AgentState.WORKING for agent in running)
        state = f"{count(len(running), 'agent')} {'is' if len(running) == 1 else 'are'} running, {working} working."
        about = "A team that is left running goes on without you, and `claws` picks it up again."
        super().__init__("Leave", joined(inline(state), inline(about, MUTED), gap="\n"), {"dialog.close": "stay"})

    def action_detach(self) -> None:
        self.close(False)

    def action_shut_down(self) -> None:
        self.close(True)


class Shutdown(TextDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("shutdown")

    def __init__(self, names: Sequence[str] = (), *, leave: bool = False, force: bool = False) -> None:
        """Shuts down `names`, or the whole team if there are none. With `leave`, the app ends once all have stopped."""
        super().__init__(f"Shut down {', '.join(names) or 'the team'}", inline("Asking…"))
        self._names = names
        self._leave = leave
        self._force = force
        self.answers: dict[str, ShutdownAnswer] = {}
        # What is under way, in words; None between rounds.
        self.doing: str | None = None
        self._cancel = threading.Event()
        self._waiting = False
        self._force_next = False
        self._error = ""

    def on_mount(self) -> None:
        self._ask("Stopping…" if self._force else "Asking…", force=self._force)

    def on_unmount(self) -> None:
        self._cancel.set()

    def _ask(self, doing: str, retry_seconds: float = 0, force: bool = False) -> None:
        app = app_context(self)
        call_later = self.app.call_later
        team = app.team
        cancel = threading.Event()
        self.doing = doing
        self._cancel = cancel
        self._waiting = bool(retry_seconds)
        self._error = ""

        def on_answer(answer: ShutdownAnswer) -> None:
            call_later(self._record_answer, answer)

        app.run_in_thread(
            lambda: stopping.shut_down(
                team, USER, self._names, retry_seconds=retry_seconds, force=force, on_answer=on_answer, cancel=cancel
            ),
            self._round_over,
            self._failed,
        )
        self._show()

    def _record_answer(self, answer: ShutdownAnswer) -> None:
        earlier = self.answers.get(answer.name)
        # A later round reports an agent that agreed as not running. Its earlier answer says more, so that is kept.
        if not (earlier and earlier.stopped and answer.reply is ShutdownReply.NOT_RUNNING):
            self.answers[answer.name] = answer
        self._show()

    @property
    def _all_stopped(self) -> bool:
        return not self._error and all(answer.stopped for answer in self.answers.values())

    def _round_over(self, _answers: list[ShutdownAnswer]) -> None:
        self.doing = None
        app_context(self).reload_team()
        if self._all_stopped and self._leave and self.is_open:
            self.app.exit("The team is shut down.")
        elif self._force_next and not self._all_stopped:
            self._force_next = False
            self.action_force()
        else:
            self._show()

    def _failed(self, error: str) -> None:
        self.doing = None
        self._error = error
        self._show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        stuck = self.doing is None and not self._all_stopped
        return {"wait": stuck, "force": stuck or (self.doing is not None and self._waiting)}.get(action, True)

    def action_wait(self) -> None:
        self._ask("Waiting for them to finish. Each is asked again when it comes to rest.", math.inf)

    def action_force(self) -> None:
        if self.doing is None:
            self._ask("Stopping them, and saving their work…", force=True)
        else:
            self._force_next = True
            self._cancel.set()

    def _show(self) -> None:
        if not self.is_open:
            return
        snapshot = app_context(self).snapshot
        roster = [agent.name for agent in snapshot.overview.agents]
        names = self._names or [*roster[1:], *roster[:1]]
        if self.doing is None:
            # In a large team, the few that declined would be somewhere below the fold.
            names = sorted(names, key=lambda name: name not in self.answers or self.answers[name].stopped)
        width = min(24, max(map(len, names), default=0)) + 1
        lines = [joined(fitted(name_of(snapshot, name), width), self._answer_of(name)) for name in names]
        if self._error:
            verdict = multiline(self._error, BAD)
        elif self.doing:
            verdict = inline(self.doing, MUTED)
        elif self._all_stopped:
            verdict = inline("Stopped. Tasks, mail and branches are kept for a resume.", GOOD)
        else:
            verdict = inline("Those that declined keep running. Forcing saves their uncommitted work.", WARN)
        self.text.show(joined(verdict, joined(*lines, gap="\n"), gap="\n\n"))
        self.footer.refresh_view()

    def _answer_of(self, name: str) -> Content:
        if (answer := self.answers.get(name)) is None:
            return inline("…" if self.doing else "■ not running", MUTED)
        glyph, style = _REPLIES[answer.reply]
        return joined(inline(f"{glyph} {answer.reply}", style), inline(answer.reason or "", MUTED), gap=": ")
