"""The review screen itself: which branch is shown, moving about in it, commenting and merging."""

import functools
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from claws_tui.config.names import USER
from claws_tui.state.events import Event, EventKind
from claws_tui.state.folder import TeamFolder
from claws_tui.state.merge_results import BranchResult
from claws_tui.team.merge import merging, review
from claws_tui.team.merge.review import Comment, Review
from claws_tui.text import count, one_line
from claws_tui.ui.context import app_context
from claws_tui.ui.dialogs.progress import run_cancellable
from claws_tui.ui.dialogs.undo import ask_to_undo
from claws_tui.ui.keys.actions import SCOPES
from claws_tui.ui.keys.bindings import bindings, first_key_name
from claws_tui.ui.screens.review import document
from claws_tui.ui.screens.review.comments import Drafts
from claws_tui.ui.screens.review.diff_screen import DiffScreen, heading_of, place_of
from claws_tui.ui.screens.review.document import FileEntry, Spot
from claws_tui.ui.style import formatters
from claws_tui.ui.style.content import inline, joined, spread
from claws_tui.ui.style.theme import ACCENT, MUTED, WARN
from claws_tui.ui.widgets.virtual_list import VirtualList

# Narrower than this, the lists of branches and files give their room to the diff.
WIDE = 110
# The events after which the branch is read again.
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


class ReviewScreen(DiffScreen):
    HELP_TITLE = SCOPES["review"]
    BINDINGS: ClassVar[list[BindingType]] = bindings("review")

    def __init__(self, team: TeamFolder, name: str | None = None) -> None:
        """Opens on `name`'s branch, or with no `name` on the first branch that has something to merge."""
        super().__init__("Reading the branch…")
        self._team = team
        self._wanted = name
        self._ahead: dict[str, int] = {}
        self.review: Review | None = None
        self._comments = Drafts(app_context(self), team, self.lay_out)
        self._merging = False
        self._loads = 0
        # The user has asked for the branch as it is now. Otherwise the commits on the screen stay as they are.
        self._wants_latest = True
        self._has_moved = False
        self.branches: VirtualList[str] = VirtualList(self._branch_line, id="branches", classes="framed -picking")
        self.files: VirtualList[FileEntry] = VirtualList(
            FileEntry.label, place_of, id="files", classes="framed -picking -one-click"
        )

    def body(self) -> ComposeResult:
        self.branches.border_title = "Branches"
        self.files.border_title = "Files"
        yield Horizontal(Vertical(self.branches, self.files, id="lists"), self.diff, id="review")

    def on_mount(self) -> None:
        self.action_reload()

    def on_resize(self) -> None:
        self.set_class(self.size.width < WIDE, "-narrow")
        self.call_after_refresh(self.lay_out)

    async def team_changed(self, events: list[Event]) -> None:
        self.header.refresh_view()
        self.branches.refresh()
        if any(event.kind in _GIT_EVENTS for event in events):
            self._read()

    def commits_ahead_changed(self) -> None:
        """Updates the counts but not the diff, or one key could merge a commit that arrived a moment before."""
        self._ahead = {name: app_context(self).commits_ahead.get(name, 0) for name in self._ahead}
        self.branches.refresh()
        self._update_caption()

    # Reading

    def action_reload(self) -> None:
        self._wants_latest = True
        self._read()

    def _read(self) -> None:
        self._loads += 1
        team = self._team
        wanted = self._wanted
        load = self._loads

        def read() -> tuple[dict[str, int], Review | None]:
            ahead = review.commits_by_owner(team)
            name = wanted if wanted in ahead else max(ahead, key=lambda each: ahead[each] > 0, default=None)
            return ahead, review.review(team, name) if name else None

        app_context(self).run_in_thread(read, lambda found: self._show(load, *found), self._show_read_error)

    def _show(self, load: int, ahead: dict[str, int], found: Review | None) -> None:
        if load != self._loads or not self.is_open:
            return
        shown = self.review
        self._has_moved = not self._wants_latest and _has_other_commits(shown, found)
        self._wants_latest = False
        if self._has_moved:
            self._ahead = ahead
            self.branches.refresh()
            self._update_caption()
            return
        if found and not (shown and shown.name == found.name):
            self.shift = 0
            self.diff.show(())
        self._ahead = ahead
        self.review = found
        self._wanted = found.name if found else None
        if found:
            self._ahead[found.name] = len(found.commits)
            self._comments.follow(found)
        self.diff.empty = "No teammate has a branch. Those that work in a worktree do."
        self.branches.show(list(ahead))
        self.branches.select(self._wanted)
        self.branches.styles.height = min(len(ahead), 12) + 2
        self.files.show(document.entries_of(found) if found else ())
        self.lay_out()

    def _show_read_error(self, problem: str) -> None:
        if self.is_open:
            self.review = None
            self.diff.empty = one_line(problem, 400)
            self.files.show(())
            self.lay_out()

    def lay_out(self) -> None:
        """Makes the rows again, and keeps the cursor on its line."""
        if not self.is_open:
            return
        shown = self.review
        rows = []
        was = self.diff.current
        before = self.diff.items
        cursor = self.diff.cursor
        from_top = self.diff.cursor - int(self.diff.scroll_y)
        if shown:
            width = self.diff.size.width - 2
            narrow = self.has_class("-narrow")
            rows = document.rows_of(shown, self._drafts, width, side_by_side=self.side_by_side, list_files=narrow)
        self.diff.show(rows)
        self.diff.refresh()
        place = None
        if shown and was and was.spots:
            spot = document.followed(was.spots[0], shown)
            place = next((at for at, row in enumerate(rows) if spot in row.spots), None)
        if place is None and was and was.entry:
            old = heading_of(was.entry, before)
            new = heading_of(was.entry, rows)
            place = None if old is None or new is None or was.is_link else new + cursor - old
        if place is not None:
            self.diff.scroll_to(y=place - from_top, animate=False, immediate=True)
            self.diff.move_to(place)
        self._update_caption()

    def _update_caption(self) -> None:
        shown = self.review
        row = self.diff.current
        place = f"{self.branches.cursor + 1} of {len(self._ahead)}" if len(self._ahead) > 1 else ""
        moved = self._has_moved or (shown and self._ahead.get(shown.name, 0) > len(shown.commits))
        reload = first_key_name("review.reload", app_context(self).keymap)
        self.diff.border_title = joined(
            inline(f"{shown.branch} → {shown.into}" if shown else "Review"),
            inline(place, f"not bold {MUTED}"),
            inline(f"has new commits, {reload} shows them" if moved else "", WARN),
            inline(f"{count(len(self._drafts), 'comment')} to send" if self._drafts else "", ACCENT),
            inline("merging…" if self._merging else "", WARN),
            gap="  ",
        )
        self.footer.labels["review.merge"] = "approve and merge" if shown and shown.held else "merge"
        self.diff.border_subtitle = inline(row.entry.diff.path if row and row.entry else "")
        self.footer.refresh_view()

    def _branch_line(self, name: str, width: int) -> Content:
        ahead = self._ahead.get(name)
        state = inline(f"↑{ahead}", ACCENT) if ahead else inline("nothing to merge", MUTED)
        snapshot = app_context(self).snapshot
        held = inline("held" if name in snapshot.held else "", WARN)
        return spread(formatters.name_of(snapshot, name), joined(held, state), width)

    # Moving about

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        shown = self.review
        needs = {
            "merge": shown and shown.commits and not self._merging,
            "comment": self._drafts or any(entry.diff.hunks for entry in self.files.items),
            "send": self._drafts,
            "branch": len(self._ahead) > 1,
            "file": self.files.items,
            "view": self.files.items,
        }
        return bool(needs.get(action, True))

    def on_virtual_list_moved(self, moved: VirtualList.Moved) -> None:
        if moved.rows is self.branches and self.branches.current not in (None, self._wanted):
            self._wanted = self.branches.current
            self.action_reload()
        elif moved.rows is self.files and self.files.has_focus and self.files.current:
            self.go_to(self.files.current)
        elif moved.rows is self.diff:
            row = self.diff.current
            if row and row.entry:
                self.files.select(place_of(row.entry))
            self._update_caption()

    def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        self.diff.focus()
        if chosen.rows is self.files:
            self.go_to(chosen.item)
        elif chosen.rows is self.diff and chosen.item.is_link:
            self.go_to(chosen.item.entry)
        elif chosen.rows is self.diff and chosen.item.spots:
            self.action_comment()

    def action_branch(self, step: int) -> None:
        self.branches.move_to((self.branches.cursor + step) % len(self._ahead))

    # Commenting

    @property
    def _drafts(self) -> dict[Spot, Comment]:
        return self._comments.by_name[self.review.name] if self.review else {}

    def action_comment(self) -> None:
        """Opens a comment on the cursor's line, or on the nearest line of code.

        If the key did nothing off the code, the comment that follows it would be typed as commands.
        """
        rows = self.diff.items
        cursor = self.diff.cursor
        if rows and rows[cursor].is_link and (entry := rows[cursor].entry):
            cursor = heading_of(entry, rows) or cursor
        place = next((at for at in (*range(cursor, len(rows)), *reversed(range(cursor))) if rows[at].spots), None)
        if self.review and place is not None:
            self.diff.move_to(place)
            self._comments.edit(self.review.name, rows[place].spots)

    def action_send(self) -> None:
        if self.review:
            self._comments.send(self.review.name)

    def action_close(self) -> None:
        self._comments.confirm_leaving(self.close)

    request_close = action_close

    # Merging

    def action_merge(self) -> None:
        if (shown := self.review) is None:
            return
        app = app_context(self)

        def ended(text: str, error: bool = True) -> None:
            self._merging = False
            app.reload_team()
            app.show_message(text, "Merge", error)
            if self.is_open:
                self.action_reload()

        def merged(result: BranchResult) -> None:
            ended(f"{result.branch}: {result.headline}." if result.ok else str(result), not result.ok)

        self._merging = True
        self._update_caption()
        # The commit that is on the screen, not one that the teammate has made since.
        merge = functools.partial(merging.merge_commits, self._team, USER, {shown.name: shown.tip}, shown.into)
        run_cancellable(app, "Merging", lambda progress: merge(progress=progress).branches[0], merged, ended)

    def action_undo(self) -> None:
        ask_to_undo(app_context(self))


def _has_other_commits(shown: Review | None, found: Review | None) -> bool:
    """Returns whether showing `found` would change what the key that merges `shown` lands."""
    return bool(shown and found and shown.commits and shown.name == found.name and shown.tip != found.tip)
