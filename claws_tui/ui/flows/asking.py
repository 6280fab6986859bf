"""Asking the user before acting."""

from collections.abc import Callable

from claws_tui.ui.app import Workstation
from claws_tui.ui.dialogs.dialog import Choice, Confirm, Option


def if_confirmed(app: Workstation, question: Confirm, then: Callable[[], object]) -> None:
    def answered(yes: bool | None) -> None:
        if yes:
            then()

    app.push_screen(question, answered)


def if_chosen(app: Workstation, choice: Choice, work: Callable[[Option], object]) -> None:
    app.push_screen(choice, lambda option: app.change(lambda: work(option)) if option else None)
