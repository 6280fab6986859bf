"""The review screen itself: which branch is shown, moving about in it, commenting and merging."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from claws_tui.config.names import USER
from claws_tui.state.events import Event
from claws_tui.state.folder import TeamFolder
from claws_tui.team import merging, review
from claws_tui.team.merging import BranchResult
from claws_tui.team.review import Comment, Review
from claws_tui.text import count, one_line
from claws_tui.ui import describe
from claws_tui.ui.base import station
from claws_tui.ui.flows.team import undo
from claws_tui.ui.keys import key_name
from claws_tui.ui.look import ACCENT, MUTED, WARN, joined, spread, stylesheet, words
from claws_tui.ui.review import document
from claws_tui.ui.review.comments import Drafts
from claws_tui.ui.review.document import Entry, Row, Spot
from claws_tui.ui.rows import Rows
from claws_tui.ui.screens.page import Page

# Narrower than this, the lists of branches and files give their room to the diff.
WIDE = 110
SIDEWAYS_COLUMNS = 16
_GIT_EVENTS = ("branch.", "check.", "work.", "task.completed")


class ReviewScreen(Page):
    CSS_PATH = stylesheet("review")
    HELP_TITLE = "Review screen"
    AUTO_FOCUS = "#diff"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("M", "merge", "Merge", id="review.merge"),
        Binding("c", "comment", "Comment", id="review.comment"),
        Binding("s", "send", "Send comments", id="review.send"),
        Binding("right_square_bracket", "branch(1)", "Next branch", id="review.next_branch"),
        Binding("left_square_bracket", "branch(-1)", "Previous branch", show=False, id="review.previous_branch"),
        Binding("n", "file(1)", "Next file", id="review.next_file"),
        Binding("p", "file(-1)", "Previous file", show=False, id="review.previous_file"),
        Binding("v", "view", "Side by side, or unified", id="review.view"),
        Binding("u", "undo", "Undo", id="review.undo"),
        Binding("r", "reload", "Reload", id="review.reload"),
        Binding("right,l", "sideways(1)", "Scroll the code right", show=False, id="review.right"),
        Binding("left,h", "sideways(-1)", "Scroll the code left", show=False, id="review.left"),
    ]

    def __init__(self, team: TeamFolder, name: str | None = None) -> None:
        """With no `name`, it opens on the first branch that has something to merge."""
        super().__init__({"review.view": "side by side"})
        self._team, self._wanted = team, name
        self._ahead: dict[str, int] = {}
        self.review: Review | None = None
        self._comments = Drafts(station(self), team, self._lay_out)
        self._side_by_side, self._shift, self._merging, self._loads = False, 0, False, 0
        self.branches: Rows[str] = Rows(self._branch_line, id="branches", classes="framed -picking")
        self.files: Rows[Entry] = Rows(Entry.label, _place_of, id="files", classes="framed -picking -one-click")
        self.diff: Rows[Row] = Rows(self._diff_line, empty="Reading the branch…", id="diff", classes="framed -picking")

    def body(self) -> ComposeResult:
        self.branches.border_title, self.files.border_title = "Branches", "Files"
        yield Horizontal(Vertical(self.branches, self.files, id="lists"), self.diff, id="review")

    def on_mount(self) -> None:
        self.action_reload()

    def on_resize(self) -> None:
        self.set_class(self.size.width < WIDE, "-narrow")
        self.call_after_refresh(self._lay_out)

    async def team_changed(self, events: list[Event]) -> None:
        self.header.look_again()
        if any(event.kind.startswith(_GIT_EVENTS) for event in events):
            self.action_reload()

    def ahead_changed(self) -> None:
        """The diff stays as it is, or one key could merge a commit that arrived a moment before."""
        self._ahead = {name: station(self).ahead.get(name, 0) for name in self._ahead}
        self.branches.refresh()
        self._caption()

    # Reading

    def action_reload(self) -> None:
        self._loads += 1
        team, wanted, load = self._team, self._wanted, self._loads

        def read() -> tuple[dict[str, int], Review | None]:
            ahead = review.branches(team)
            name = wanted if wanted in ahead else max(ahead, key=lambda each: ahead[each] > 0, default=None)
            return ahead, review.review(team, name) if name else None

        station(self).perform(read, lambda found: self._show(load, *found), self._unreadable)

    def _show(self, load: int, ahead: dict[str, int], found: Review | None) -> None:
        if load != self._loads or not self.is_open:
            return
        if found and not (self.review and self.review.name == found.name):
            self._shift = 0
            self.diff.show(())
        self._ahead, self.review, self._wanted = ahead, found, found.name if found else None
        if found:
            self._ahead[found.name] = len(found.commits)
            self._comments.follow(found)
        self.diff.empty = "No teammate has a branch. Those that work in a worktree do."
        self.branches.show(list(ahead))
        self.branches.select(self._wanted)
        self.branches.styles.height = min(len(ahead), 12) + 2
        self.files.show(document.entries_of(found) if found else ())
        self._lay_out()

    def _unreadable(self, problem: str) -> None:
        if self.is_open:
            self.review, self.diff.empty = None, one_line(problem, 400)
            self.files.show(())
            self._lay_out()

    def _lay_out(self) -> None:
        """Make the rows again, and keep the cursor on its line."""
        if not self.is_open:
            return
        shown, rows, was, before = self.review, [], self.diff.current, self.diff.items
        cursor, from_top = self.diff.cursor, self.diff.cursor - int(self.diff.scroll_y)
        if shown:
            width, narrow = self.diff.size.width - 2, self.has_class("-narrow")
            rows = document.rows_of(shown, self._drafts, width, side_by_side=self._side_by_side, list_files=narrow)
        self.diff.show(rows)
        self.diff.refresh()
        place = None
        if shown and was and was.spots:
            spot = document.followed(was.spots[0], shown)
            place = next((at for at, row in enumerate(rows) if spot in row.spots), None)
        if place is None and was and was.entry:
            old, new = _heading_of(was.entry, before), _heading_of(was.entry, rows)
            place = None if old is None or new is None or was.is_link else new + cursor - old
        if place is not None:
            self.diff.scroll_to(y=place - from_top, animate=False, immediate=True)
            self.diff.move_to(place)
        self._caption()

    def _caption(self) -> None:
        shown, row = self.review, self.diff.current
        place = f"{self.branches.cursor + 1} of {len(self._ahead)}" if len(self._ahead) > 1 else ""
        moved = shown and self._ahead.get(shown.name, 0) > len(shown.commits)
        reload = key_name(station(self).keymap.get("review.reload", "r").split(",")[0])
        self.diff.border_title = joined(
            words(f"{shown.branch} → {shown.into}" if shown else "Review"),
            words(place, f"not bold {MUTED}"),
            words(f"has new commits, {reload} shows them" if moved else "", WARN),
            words(f"{count(len(self._drafts), 'comment')} to send" if self._drafts else "", ACCENT),
            words("merging…" if self._merging else "", WARN),
            gap="  ",
        )
        self.diff.border_subtitle = words(row.entry.diff.path if row and row.entry else "")
        self.keys.look_again()

    def _branch_line(self, name: str, width: int) -> Content:
        ahead = self._ahead.get(name)
        state = words(f"↑{ahead}", ACCENT) if ahead else words("nothing to merge", MUTED)
        return spread(describe.name_of(station(self).picture, name), state, width)

    def _diff_line(self, row: Row, width: int) -> Content:
        return document.draw(row, width, self._shift, marked=row is self.diff.current)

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

    def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self.branches and self.branches.current not in (None, self._wanted):
            self._wanted = self.branches.current
            self.action_reload()
        elif moved.rows is self.files and self.files.has_focus and self.files.current:
            self._go_to(self.files.current)
        elif moved.rows is self.diff:
            if (row := self.diff.current) and row.entry:
                self.files.select(_place_of(row.entry))
            self._caption()

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        self.diff.focus()
        if chosen.rows is self.files:
            self._go_to(chosen.item)
        elif chosen.rows is self.diff and chosen.item.is_link:
            self._go_to(chosen.item.entry)
        elif chosen.rows is self.diff and chosen.item.spots:
            self.action_comment()

    def _go_to(self, entry: Entry) -> None:
        place = _heading_of(entry, self.diff.items)
        self._bring_to_top([] if place is None else [place])

    def _bring_to_top(self, places: list[int]) -> None:
        if places:
            self.diff.move_to(places[0])
            self.diff.scroll_to(y=places[0], animate=False, immediate=True)

    def action_file(self, step: int) -> None:
        headings = (at for at, row in enumerate(self.diff.items) if row.is_heading)
        self._bring_to_top([at for at in headings if (at - self.diff.cursor) * step > 0][::step])

    def action_branch(self, step: int) -> None:
        self.branches.move_to((self.branches.cursor + step) % len(self._ahead))

    def action_view(self) -> None:
        self._side_by_side = not self._side_by_side
        self.keys.labels["review.view"] = "unified" if self._side_by_side else "side by side"
        self._lay_out()

    def action_sideways(self, step: int) -> None:
        self._shift = max(0, self._shift + step * SIDEWAYS_COLUMNS)
        self.diff.refresh()

    # Commenting

    @property
    def _drafts(self) -> dict[Spot, Comment]:
        return self._comments.by_name[self.review.name] if self.review else {}

    def action_comment(self) -> None:
        """Off the code it takes the nearest line. If it did nothing, the comment would be typed as commands."""
        rows, cursor = self.diff.items, self.diff.cursor
        if rows and rows[cursor].is_link and (entry := rows[cursor].entry):
            cursor = _heading_of(entry, rows) or cursor
        place = next((at for at in (*range(cursor, len(rows)), *reversed(range(cursor))) if rows[at].spots), None)
        if self.review and place is not None:
            self.diff.move_to(place)
            self._comments.edit(self.review.name, rows[place].spots)

    def action_send(self) -> None:
        if self.review:
            self._comments.send(self.review.name)

    def action_close(self) -> None:
        self._comments.settle(self.close)

    step_out = action_close

    # Merging

    def action_merge(self) -> None:
        if (shown := self.review) is None:
            return
        app = station(self)

        def ended(text: str, error: bool = True) -> None:
            self._merging = False
            app.feed.poke()
            app.tell(text, "Merge", error)
            if self.is_open:
                self.action_reload()

        def merged(result: BranchResult) -> None:
            ended(f"{result.branch}: {result.headline}." if result.ok else str(result), not result.ok)

        self._merging = True
        self._caption()
        # The commit that is on the screen, not one that the teammate has made since.
        app.perform(lambda: merging.merge_commit(self._team, USER, shown.name, shown.tip), merged, ended)

    def action_undo(self) -> None:
        undo(station(self))


def _heading_of(entry: Entry, rows: Sequence[Row]) -> int | None:
    headings = ((at, row.entry) for at, row in enumerate(rows) if row.is_heading and row.entry)
    return next((at for at, each in headings if _place_of(each) == _place_of(entry)), None)


def _place_of(entry: Entry) -> tuple[str, bool]:
    return entry.diff.path, entry.uncommitted
