"""Asks before undoing the last merge, cleanup or forced stop."""

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.repo.undo_records import UndoRecord
from claws_tui.team.execution.commands import Progress
from claws_tui.team.merge import undo
from claws_tui.ui.context import AppContext
from claws_tui.ui.dialogs.base import Confirm
from claws_tui.ui.dialogs.progress import run_cancellable
from claws_tui.ui.dialogs.prompts import if_confirmed
from claws_tui.ui.style.content import inline, joined, multiline
from claws_tui.ui.style.theme import MUTED


def ask_to_undo(app: AppContext) -> None:
    """Shows what an undo would take back, and undoes it if the user agrees."""
    team = app.team

    def ask(last: UndoRecord | None) -> None:
        if last is None:
            app.show_message("There is nothing to undo.")
            return
        text = joined(multiline(str(last)), inline("Work done since then is kept.", MUTED), gap="\n\n")
        if_confirmed(app, Confirm("Undo this?", text, "undo"), lambda: start(last))

    def start(shown: UndoRecord) -> None:
        run_cancellable(app, "Undoing", lambda progress: undo_if_still_last(shown, progress), app.report_change)

    def undo_if_still_last(shown: UndoRecord, progress: Progress) -> str:
        if undo.last(team) != shown:
            raise ClawsError("That is no longer the last thing done, so nothing was undone. Look again.")
        return undo.undo(team, USER, shown.id, progress)

    app.run_in_thread(lambda: undo.last(team), ask)
