"""One goal's whole change."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from claws_tui.repo.diffs import FileDiff
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal
from claws_tui.team.status import history
from claws_tui.text import one_line
from claws_tui.ui.context import app_context
from claws_tui.ui.keys.actions import SCOPES
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.screens.review import document
from claws_tui.ui.screens.review.diff_screen import DiffScreen
from claws_tui.ui.screens.review.document import FileEntry
from claws_tui.ui.style.content import inline
from claws_tui.ui.widgets.virtual_list import VirtualList


class GoalDiff(DiffScreen):
    HELP_TITLE = SCOPES["review"]
    BINDINGS: ClassVar[list[BindingType]] = bindings(
        "review.next_file", "review.previous_file", "review.view", "review.right", "review.left"
    )

    def __init__(self, team: TeamFolder, goal: Goal) -> None:
        super().__init__("Reading the change…")
        self._team = team
        self._goal = goal
        self._entries: list[FileEntry] = []

    def body(self) -> ComposeResult:
        self.diff.border_title = inline(f"Goal {self._goal.id}: {self._goal.text}".removesuffix(": "))
        yield self.diff

    def on_mount(self) -> None:
        app_context(self).run_in_thread(lambda: history.changed_files(self._team, self._goal), self._show, self._say)

    def _show(self, files: tuple[FileDiff, ...]) -> None:
        self._entries = [FileEntry(each, uncommitted=False, conflicts=False) for each in files]
        self._say(f"Goal {self._goal.id} has changed nothing.")

    def _say(self, instead_of_rows: str) -> None:
        if self.is_open:
            self.diff.empty = one_line(instead_of_rows, 400)
            self.lay_out()

    def lay_out(self) -> None:
        was = self.diff.current
        rows = document.file_rows(self._entries, {}, 0, side_by_side=self.side_by_side, list_files=True)
        # The first row is the gap below a summary, and there is none here.
        self.diff.show(rows[1:])
        self.diff.refresh()
        if was and was.entry and not was.is_link:
            self.go_to(was.entry)
        self.footer.refresh_view()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("file", "view") or bool(self._entries)

    def on_virtual_list_moved(self) -> None:
        row = self.diff.current
        self.diff.border_subtitle = inline(row.entry.diff.path if row and row.entry else "")

    def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        if chosen.item.is_link:
            self.go_to(chosen.item.entry)
