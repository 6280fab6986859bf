"""Opening the other screens."""

import subprocess

from textual.app import SuspendNotSupported

from claws_tui.errors import ClawsError, explain
from claws_tui.state.inbox import Message
from claws_tui.ui.app import Workstation


def review(app: Workstation) -> None:
    from claws_tui.ui.review import ReviewScreen

    agent = app.main.agent
    app.push_screen(ReviewScreen(app.team, agent.name if agent and agent.branch else None), lambda _: app.feed.poke())


def board(app: Workstation, task_id: str | None = None) -> None:
    from claws_tui.ui.screens.board import Board

    app.push_screen(Board(task_id or (app.main.agent.current_task if app.main.agent else None)))


def inbox(app: Workstation, message: Message | None = None) -> None:
    from claws_tui.ui.screens.history import Inbox

    letters = app.picture.letters
    app.push_screen(Inbox(message or (letters[0] if letters else None)), lambda _: app.mark_read(letters))


def timeline(app: Workstation) -> None:
    from claws_tui.ui.screens.history import Timeline

    app.show_digest(None)
    app.push_screen(Timeline())


def tmux(app: Workstation) -> None:
    from claws_tui.team import tmux as panes

    team = app.team

    def attach(opened: str) -> None:
        try:
            if command := panes.attach_command(team):
                with app.suspend():
                    subprocess.run(command, check=False)
            else:
                app.tell(opened)
        except SuspendNotSupported:
            app.tell(opened)
        except (ClawsError, OSError) as error:
            app.complain(explain(error))

    app.perform(lambda: panes.open_view(team), attach)
