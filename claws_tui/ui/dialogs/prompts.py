"""Asks the user before acting."""

from collections.abc import Callable

from claws_tui.ui.context import AppContext
from claws_tui.ui.dialogs.base import Choice, Confirm, Option


def if_confirmed(app: AppContext, question: Confirm, then: Callable[[], object]) -> None:
    """Shows `question`, and calls `then` if the answer is yes."""

    def answered(yes: bool | None) -> None:
        if yes:
            then()

    app.push_screen(question, answered)


def if_chosen(app: AppContext, choice: Choice, work: Callable[[Option], object]) -> None:
    """Shows `choice`, and changes the team by running `work` on the chosen option in a thread."""

    def answered(option: Option | None) -> None:
        if option:
            app.mutate(lambda: work(option))

    app.push_screen(choice, answered)
