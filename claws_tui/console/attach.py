"""`claws attach`: one agent's log scrolling by, over a prompt that takes what the message box takes."""

import asyncio
import contextlib
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from prompt_toolkit.application import in_terminal

from claws_tui.config.names import USER
from claws_tui.console import commands
from claws_tui.console.console import Console
from claws_tui.console.outcome import Outcome
from claws_tui.console.prompt import Prompt
from claws_tui.console.reporter import NOTE, WARNING, Report, Reporter, lines_in
from claws_tui.errors import ClawsError, explain
from claws_tui.team import stopping, tmux
from claws_tui.team.mail import EVERYONE
from claws_tui.team.view import OwnTeam
from claws_tui.terminal.lines import PLAIN, Pen

KEYS = "Enter sends; \\ then Enter starts a new line. Tab completes. Ctrl+C clears, or else interrupts."


class Attached:
    def __init__(self, view: OwnTeam, name: str) -> None:
        self._view, self._console = view, Console(view, name)
        self._prompt = Prompt(self._console, self._entered, self._interrupt)
        self._loop = asyncio.get_running_loop()
        # One thread, so that lines are done in the order typed, even those still waiting when the user leaves.
        self._sender = ThreadPoolExecutor(1)
        self._reporter = Reporter(view, name)
        self._threads: list[threading.Thread] = []
        self._lapse_timer: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        self._say("/help lists the commands and keys. Ctrl+D leaves; the team goes on.", NOTE)
        self._start_reporting()
        try:
            with contextlib.suppress(EOFError):
                await self._prompt.run()
        finally:
            self._reporter.stop.set()
            self._sender.shutdown()
            # A thread that is inside the watcher's native code when Python exits would abort the process.
            await asyncio.gather(*(asyncio.to_thread(thread.join) for thread in self._threads))

    def _start_reporting(self) -> None:
        reporter = self._reporter

        async def show(report: Report) -> None:
            if not reporter.stop.is_set():
                self._prompt.show(report.lines, (*report.unfinished, report.status))

        def hand_over(report: Report) -> None:
            # Waiting keeps reports from piling up behind a slow terminal.
            asyncio.run_coroutine_threadsafe(show(report), self._loop).result()

        self._threads.append(thread := threading.Thread(target=reporter.run, args=(hand_over,), daemon=True))
        thread.start()

    def _say(self, text: str, pen: Pen = PLAIN) -> None:
        self._prompt.show(lines_in(text, pen))

    def _entered(self, line: str) -> None:
        def submit() -> None:
            outcome = self._console.submit(line)
            self._console.turn_to(outcome)
            self._loop.call_soon_threadsafe(self._finish, line, outcome)

        self._sender.submit(submit)

    def _interrupt(self) -> None:
        def interrupt() -> None:
            try:
                words = stopping.interrupt(self._view.folder, USER, self._reporter.name)
            except (ClawsError, OSError) as error:
                words = f"{explain(error)} Ctrl+D leaves."
            self._loop.call_soon_threadsafe(self._say, words, NOTE)

        self._sender.submit(interrupt)

    def _finish(self, line: str, outcome: Outcome) -> None:
        if outcome.is_error:
            self._prompt.give_back(line)
        if outcome.text:
            pen = WARNING if outcome.is_error else PLAIN if outcome.title else NOTE
            self._say("\n".join(filter(None, [outcome.title, outcome.text])), pen)
        if not self._prompt.app.is_running or self._prompt.app.is_done:
            return
        if outcome.action == "help":
            self._say(f"{commands.help_text()}\n{KEYS}")
        elif outcome.action == "leave":
            self._prompt.app.exit(result="")
        elif outcome.action == "tmux":
            self._prompt.app.create_background_task(self._go_to_tmux())
        self._follow_recipient()

    def _follow_recipient(self) -> None:
        """The log on screen is that of whoever gets the messages."""
        if lapsed := self._console.lapse():
            self._say(lapsed, NOTE)
        if self._lapse_timer:
            self._lapse_timer.cancel()
        if (seconds := self._console.lapses_in) is not None:
            self._lapse_timer = self._loop.call_later(seconds, self._follow_recipient)
        if (name := self._console.recipient) not in (self._reporter.name, EVERYONE):
            self._reporter.stop.set()
            self._reporter = Reporter(self._view, name)
            self._say(f"── {self._console.label.removeprefix('to ')} ──", NOTE)
            self._start_reporting()
        self._prompt.show()

    async def _go_to_tmux(self) -> None:
        try:
            command = tmux.attach_command(self._view.folder)
            async with in_terminal():
                # It blocks the loop, so that nothing is printed over tmux.
                subprocess.run(command, check=False)
        except (ClawsError, OSError) as error:
            self._say(explain(error), WARNING)


def attach(view: OwnTeam, name: str) -> None:
    async def run() -> None:
        await Attached(view, name).run()

    asyncio.run(run())
