"""The part of the review screen that chooses a change, reads it, and lays it out. `screen.py` acts on it."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from claws_tui.errors import ClawsError, explain
from claws_tui.repo.diffs import CONTEXT_LINES
from claws_tui.state.checks import Check
from claws_tui.state.events import Event, EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.team.merge.review import Review
from claws_tui.team.merge.review_views import View, view_of
from claws_tui.team.status import changes
from claws_tui.team.status.changes import Change
from claws_tui.text import count, one_line
from claws_tui.ui.context import app_context
from claws_tui.ui.keys.bindings import first_key_name
from claws_tui.ui.screens.review import document, summary
from claws_tui.ui.screens.review.diff_screen import DiffScreen
from claws_tui.ui.screens.review.document import FileEntry, Row
from claws_tui.ui.style import formatters
from claws_tui.ui.style.content import inline, joined, spread
from claws_tui.ui.style.theme import ACCENT, MUTED, WARN
from claws_tui.ui.widgets.virtual_list import VirtualList

# Narrower than this, the lists of changes and files give their room to the diff.
WIDE = 110
WHOLE_FILE = 1_000_000
CONTEXTS = (CONTEXT_LINES, 10, 30, WHOLE_FILE)
_MOST_LISTED = 10
_NOTHING = "Nothing to review. No teammate has a branch, and nothing is uncommitted."
_NO_BRANCH = "No teammate has a branch. Those that work in a worktree do."
# The events after which the change is read again.
_GIT_EVENTS = {
    EventKind.BRANCH_CONFLICTED,
    EventKind.BRANCH_MERGED,
    EventKind.BRANCH_REMOVED,
    EventKind.CHECK_FAILED,
    EventKind.CHECK_UNUSABLE,
    EventKind.MERGE_HELD,
    EventKind.REVIEW_APPROVED,
    EventKind.REVIEW_REJECTED,
    EventKind.TASK_COMPLETED,
    EventKind.WORK_CONFLICTS,
    EventKind.WORK_OVERLAPS,
    EventKind.WORK_RESTORED,
    EventKind.WORK_SAVED,
    EventKind.WORK_UNSAVED,
}


class ChangeReader(DiffScreen):
    def __init__(self, team: TeamFolder, name: str | None = None) -> None:
        """Opens on a teammate's name or another change's key, or else on the first that has something to see."""
        super().__init__("Reading the change…")
        self.team = team
        self.view: View | None = None
        self.context = CONTEXT_LINES
        self.since = False
        # What the screen is busy with, such as "merging…".
        self.busy = ""
        self._wanted = name
        self._ahead: dict[str, int] = {}
        self._loads = 0
        # The user has asked for the branch as it is now. Otherwise the commits on the screen stay as they are.
        self._wants_latest = True
        self._is_reading = False
        self._has_moved = False
        self.changes: VirtualList[Change] = VirtualList(
            self._change_line, lambda change: change.key, id="branches", classes="framed -picking"
        )
        self.files: VirtualList[FileEntry] = VirtualList(
            FileEntry.label, lambda entry: entry.place, id="files", classes="framed -picking -one-click"
        )

    @property
    def review(self) -> Review | None:
        return self.view.review if self.view else None

    def check_of(self, review: Review) -> Check | None:
        return review.check

    def body(self) -> ComposeResult:
        self.changes.border_title = "Changes"
        self.files.border_title = "Files"
        yield Horizontal(Vertical(self.changes, self.files, id="lists"), self.diff_column, id="review")

    def on_mount(self) -> None:
        self.action_reload()

    def on_resize(self) -> None:
        self.set_class(self.size.width < WIDE, "-narrow")
        self.call_after_refresh(self.lay_out)

    async def team_changed(self, events: list[Event]) -> None:
        self.header.refresh_view()
        self.changes.refresh()
        if any(event.kind in _GIT_EVENTS for event in events):
            self.read_again()

    def commits_ahead_changed(self) -> None:
        """Updates the counts but not the diff, or one key could merge a commit that arrived a moment before."""
        self._ahead = {name: app_context(self).commits_ahead.get(name, 0) for name in self._ahead}
        self.changes.refresh()
        self.update_caption()

    def action_reload(self) -> None:
        self._wants_latest = True
        self.read_again()

    def read_again(self) -> None:
        self._loads += 1
        self._is_reading = True
        load = self._loads
        wanted = self._wanted
        kept = None if self._wants_latest else self.review

        def read() -> tuple[list[Change], Change | None, View | str, bool]:
            listed = changes.list_changes(self.team)
            chosen = changes.choose(listed, wanted)
            found: View | str = _NOTHING
            has_moved = False
            try:
                if chosen:
                    review = changes.read(self.team, chosen)
                    has_moved = _has_other_commits(kept, review)
                    found = view_of(self.team, kept if kept and has_moved else review, self.context, self.since)
            except ClawsError as error:
                # The other changes can still be chosen.
                found = explain(error)
            return listed, chosen, found, has_moved

        app_context(self).run_in_thread(
            read, lambda result: self._show(load, *result), lambda problem: self._show(load, [], None, problem, False)
        )

    def look_again(self) -> None:
        """Shows the same commits after the comments, or the way to see them, have changed."""
        if self._is_reading:
            self.read_again()
        elif review := self.review:
            self._loads += 1
            load = self._loads
            app_context(self).run_in_thread(
                lambda: view_of(self.team, review, self.context, self.since), lambda view: self._show_view(load, view)
            )

    def _show(self, load: int, listed: list[Change], chosen: Change | None, found: View | str, has_moved: bool) -> None:
        if load != self._loads or not self.is_open:
            return
        self._is_reading = self._wants_latest = False
        self._has_moved = has_moved
        self._wanted = chosen.key if chosen else None
        if not (self.review and self.review.key == self._wanted):
            self.shift = 0
            self.diff.show(())
        self._ahead = {change.key: change.size for change in listed if change.is_branch}
        if isinstance(found, str):
            self.diff.empty = one_line(found, 400)
        elif found.review.is_branch and not has_moved:
            self._ahead[found.review.key] = len(found.review.commits)
        self.changes.show(listed)
        self.changes.select(self._wanted)
        self.changes.styles.height = min(len(listed), _MOST_LISTED) + 2
        self._show_view(load, None if isinstance(found, str) else found)

    def _show_view(self, load: int, view: View | None) -> None:
        if load == self._loads and self.is_open:
            self.view = view
            self.files.show(document.entries_of(view) if view else ())
            self.lay_out()

    def key_name(self, action_id: str) -> str:
        return first_key_name(action_id, app_context(self).keymap)

    def lay_out(self) -> None:
        if not self.is_open:
            return
        rows = []
        if view := self.view:
            width = self.diff.size.width - 2
            rows = [Row(text=line) for line in summary.lines_of(view, self.check_of(view.review), width, self.key_name)]
            goal = view.review.goal
            if goal and not (goal.ended_at or view.review.files or any(each.is_branch for each in self.changes.items)):
                rows += [Row(text=Content()), Row(text=inline(_NO_BRANCH, MUTED))]
            rows += document.rows_of(view, width, side_by_side=self.side_by_side, list_files=self.has_class("-narrow"))
        self.show_rows(rows)
        self.update_caption()

    def update_caption(self) -> None:
        view = self.view
        shown = self.review
        row = self.diff.current
        listed = len(self.changes.items)
        moved = self._has_moved or (shown and self._ahead.get(shown.key, 0) > len(shown.commits))
        self.diff.border_title = joined(
            inline(_title_of(shown), limit=max(30, self.diff.size.width // 2)),
            inline(f"{self.changes.cursor + 1} of {listed}" if listed > 1 else "", f"not bold {MUTED}"),
            inline(f"has new commits, {self.key_name('review.reload')} shows them" if moved else "", WARN),
            inline(f"{count(view.unsent, 'comment')} to send" if view and view.unsent else "", ACCENT),
            inline(self.busy, WARN),
            gap="  ",
        )
        context = "whole files" if self.context == WHOLE_FILE else f"{self.context} lines of context"
        self.diff.border_subtitle = joined(
            self.search_caption(),
            inline("since your last review" if view and view.is_since else "", ACCENT),
            inline("" if self.context == CONTEXT_LINES else context),
            inline(row.entry.diff.path if row and row.entry else ""),
            gap=" · ",
        )
        self.footer.labels["review.merge"] = "approve and merge" if shown and shown.held else "merge"
        self.footer.refresh_view()

    def _change_line(self, change: Change, width: int) -> Content:
        if goal := change.goal:
            name = joined(inline(f"Goal {goal.id}"), inline(goal.text, MUTED))
            return spread(name, inline(goal.status.replace("_", " ") if goal.ended_at else "so far", MUTED), width)
        if not change.is_branch:
            return spread(inline("Uncommitted"), inline(count(change.size, "file"), ACCENT), width)
        ahead = self._ahead.get(change.key)
        state = inline(f"↑{ahead}", ACCENT) if ahead else inline("nothing to merge", MUTED)
        snapshot = app_context(self).snapshot
        held = inline("held" if change.key in snapshot.held else "", WARN)
        return spread(formatters.name_of(snapshot, change.key), joined(held, state), width)

    def on_virtual_list_moved(self, moved: VirtualList.Moved) -> None:
        if moved.rows is self.changes and (change := self.changes.current) and change.key != self._wanted:
            self._wanted = change.key
            self.since = False
            self.action_reload()
        elif moved.rows is self.files and self.files.has_focus and self.files.current:
            self.go_to(self.files.current)
        elif moved.rows is self.diff:
            row = self.diff.current
            if row and row.entry:
                self.files.select(row.entry.place)
            self.update_caption()

    def action_branch(self, step: int) -> None:
        self.changes.move_to((self.changes.cursor + step) % len(self.changes.items))

    def action_context(self, step: int) -> None:
        self.context = CONTEXTS[max(0, min(CONTEXTS.index(self.context) + step, len(CONTEXTS) - 1))]
        self.look_again()

    def action_since(self) -> None:
        self.since = not self.since
        self.look_again()


def _title_of(review: Review | None) -> str:
    if review is None:
        return "Review"
    if review.goal:
        return f"Goal {review.goal.id}: {review.goal.text}".removesuffix(": ")
    return f"{review.branch} → {review.into}" if review.is_branch else f"Uncommitted on {review.into}"


def _has_other_commits(shown: Review | None, found: Review) -> bool:
    """Returns whether showing `found` would change what the key that merges `shown` lands."""
    return bool(shown and shown.commits and shown.key == found.key and shown.tip != found.tip)
