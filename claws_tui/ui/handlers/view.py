"""Actions that open the other screens."""

import subprocess

from textual.app import SuspendNotSupported

from claws_tui.errors import ClawsError, explain
from claws_tui.state.inbox import Message
from claws_tui.ui.context import AppContext
from claws_tui.ui.keys.action import ActionContext


def review(app: AppContext, now: ActionContext, name: str | None = None) -> None:
    from claws_tui.ui.screens.review.screen import ReviewScreen

    focused = now.agent.name if now.agent and now.agent.branch else None
    held = next(iter(app.snapshot.held), None)
    app.push_screen(ReviewScreen(app.team, name or focused or held), lambda _: app.reload_team())


def board(app: AppContext, now: ActionContext, task_id: str | None = None) -> None:
    from claws_tui.ui.screens.task_board import Board

    app.push_screen(Board(task_id or (now.agent.current_task if now.agent else None)))


def inbox(app: AppContext, now: ActionContext, message: Message | None = None) -> None:
    from claws_tui.ui.screens.history import Inbox

    new_messages = app.snapshot.new_messages
    shown = {each.id for each in new_messages}

    def mark_read(_: object) -> None:
        # A question stays unread, and so listed, until it is answered.
        app.mark_read([each for each in app.snapshot.news if each.id in shown])

    app.push_screen(Inbox(message or (new_messages[0] if new_messages else None)), mark_read)


def timeline(app: AppContext, now: ActionContext) -> None:
    from claws_tui.ui.screens.history import Timeline

    app.show_away_summary(None)
    app.push_screen(Timeline())


def tmux(app: AppContext, now: ActionContext) -> None:
    """Opens a tmux pane for each agent, and attaches to that session if this terminal can."""
    from claws_tui.team.lifecycle import tmux as panes

    team = app.team

    def attach(opened: str) -> None:
        try:
            if command := panes.attach_command(team):
                with app.suspend():
                    subprocess.run(command, check=False)
            else:
                app.show_message(opened)
        except SuspendNotSupported:
            app.show_message(opened)
        except (ClawsError, OSError) as error:
            app.show_error(explain(error))

    app.run_in_thread(lambda: panes.open_view(team), attach)
