"""The review screen itself: commenting on the change that is shown, checking it, editing it and merging it."""

import functools
from dataclasses import replace
from typing import ClassVar

from textual.binding import BindingType

from claws_tui.config.names import USER
from claws_tui.state.checks import Check
from claws_tui.state.folder import TeamFolder
from claws_tui.team.merge import merging, review, review_comments
from claws_tui.team.merge.report import MergeReport
from claws_tui.team.merge.review import Review
from claws_tui.ui.context import app_context
from claws_tui.ui.dialogs.merge import Merge
from claws_tui.ui.dialogs.progress import run_cancellable
from claws_tui.ui.dialogs.undo import ask_to_undo
from claws_tui.ui.keys.actions import SCOPES
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.screens.review import editor
from claws_tui.ui.screens.review.comments import Comments
from claws_tui.ui.screens.review.diff_screen import heading_of
from claws_tui.ui.screens.review.document import Row
from claws_tui.ui.screens.review.reading import ChangeReader
from claws_tui.ui.widgets.virtual_list import VirtualList


class ReviewScreen(ChangeReader):
    HELP_TITLE = SCOPES["review"]
    BINDINGS: ClassVar[list[BindingType]] = bindings("review")

    def __init__(self, team: TeamFolder, name: str | None = None) -> None:
        super().__init__(team, name)
        self._comments = Comments(app_context(self), team, self.look_again)
        # For each change that the user has checked from here: the change as it was, and the verdict.
        self._checked: dict[str, tuple[Review, Check]] = {}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        view = self.view
        shown = self.review
        has_lines = any(entry.diff.hunks for entry in self.files.items)
        has_unmerged = any(self._ahead.values())
        needs = {
            "merge": shown and (shown.commits if shown.is_branch else has_unmerged) and not self.busy,
            "check": shown and shown.verify and not self.busy,
            "comment": (view and view.comments) or has_lines,
            "send": view and view.unsent,
            "mark": self.files.items and view and view.files_since != 0,
            "since": view and view.files_since is not None,
            "branch": len(self.changes.items) > 1,
            # While something is sought, its key goes to the next match.
            "file": self.files.items and not (self.sought and parameters == (1,)),
            "match": self.sought,
            "view": self.files.items,
            "search": shown,
            "context": has_lines,
            "edit": has_lines,
        }
        return bool(needs.get(action, True))

    def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        self.diff.focus()
        if chosen.rows is self.files:
            self.go_to(chosen.item)
        elif chosen.rows is self.diff and chosen.item.is_link:
            self.go_to(chosen.item.entry)
        elif chosen.rows is self.diff and (chosen.item.spots or chosen.item.comment):
            self.action_comment()

    def _nearest_line(self, *, or_comment: bool) -> Row | None:
        """Moves the cursor to a line of code, unless it is on one, and returns that row."""
        rows = self.diff.items
        cursor = self.diff.cursor
        if rows and rows[cursor].is_link and (entry := rows[cursor].entry):
            cursor = heading_of(entry, rows) or cursor
        below = range(cursor, len(rows))
        above = range(cursor - 1, -1, -1)
        # A comment is under its line.
        order = (*above, *below) if rows and rows[cursor].comment and not or_comment else (*below, *above)
        place: int | None = next((at for at in order if rows[at].spots or (or_comment and rows[at].comment)), None)
        if place is None:
            return None
        self.diff.move_to(place)
        return rows[place]

    # Commenting

    def action_comment(self) -> None:
        """Opens a comment on the cursor's line, or on the nearest line of code.

        If the key did nothing off the code, the comment that follows it would be typed as commands.
        """
        if self.view and (row := self._nearest_line(or_comment=True)):
            self._comments.edit(self.view, row)

    def action_send(self) -> None:
        if self.review:
            self._comments.send(self.review)

    def action_mark(self) -> None:
        if shown := self.review:
            mark = functools.partial(review_comments.mark_reviewed, self.team, shown)
            app_context(self).run_in_thread(mark, lambda _: self.look_again())

    def action_close(self) -> None:
        if self.sought:
            self.search_for("")
        else:
            self.request_close()

    def request_close(self) -> None:
        self._comments.confirm_leaving(self.close)

    # Editing and checking

    def action_edit(self) -> None:
        shown = self.review
        row = self._nearest_line(or_comment=False)
        if shown is None or row is None:
            return
        path, uncommitted, _ = row.spots[0]
        # A removed line is opened where it was.
        rows = self.diff.items
        near = (*rows[self.diff.cursor :], *reversed(rows[: self.diff.cursor]))
        number = next((line.new for each in near if each.entry is row.entry for *_, line in each.spots if line.new), 1)

        def command() -> list[str]:
            return editor.command_for(*review.on_disk(self.team, shown, path, number, uncommitted))

        def edit(words: list[str]) -> None:
            editor.run(app_context(self), words)
            self.read_again()

        app_context(self).run_in_thread(command, edit)

    def check_of(self, review: Review) -> Check | None:
        """Returns the user's own check, until the files, the target or the teammate's latest check change."""
        was, check = self._checked.get(review.key, (None, None))
        if was and check and (was.tree, was.target, was.check) == (review.tree, review.target, review.check):
            return replace(check, commit=review.tip)
        return review.check

    def action_check(self) -> None:
        if (shown := self.review) is None:
            return
        app = app_context(self)

        def checked(check: Check) -> None:
            self._checked[shown.key] = (shown, check)
            self.busy = ""
            self.lay_out()
            if self.review and self.review.key == shown.key and not check.ok:
                self.diff.move_to(0)
            else:
                app.show_message(str(check), error=not check.ok)

        def failed(problem: str) -> None:
            self.busy = ""
            self.lay_out()
            app.show_error(problem)

        self.busy = "checking…"
        self.update_caption()
        run_cancellable(app, "Checking", functools.partial(review.run_check, self.team, USER, shown), checked, failed)

    # Merging

    def action_merge(self) -> None:
        if (shown := self.review) is None:
            return
        app = app_context(self)
        if not shown.is_branch:
            # No one branch is on the screen, so the dialog offers them all.
            app.push_screen(Merge())
            return

        def ended() -> None:
            self.busy = ""
            app.reload_team()
            if self.is_open:
                self.action_reload()

        def merged(report: MergeReport) -> None:
            result = report.branches[0]
            ended()
            if result.ok:
                app.show_message(f"{result.branch}: {result.headline}.", "Merge")
            else:
                app.push_screen(Merge(report))

        def failed(problem: str) -> None:
            ended()
            app.show_message(problem, "Merge", error=True)

        self.busy = "merging…"
        self.update_caption()
        # The commit that is on the screen, not one that the teammate has made since.
        merge = functools.partial(merging.merge_commits, self.team, USER, {shown.name: shown.tip}, shown.into)
        run_cancellable(app, "Merging", lambda progress: merge(progress=progress), merged, failed)

    def action_undo(self) -> None:
        ask_to_undo(app_context(self))
