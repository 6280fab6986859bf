"""Merging, with a dry run shown first."""

from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content

from claws_tui.config.names import USER
from claws_tui.team import merging
from claws_tui.team.merge_report import MergeReport
from claws_tui.ui.base import station
from claws_tui.ui.dialogs.dialog import Report
from claws_tui.ui.keys import bindings
from claws_tui.ui.look import BAD, GOOD, MUTED, joined, prose, words


class Merge(Report[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("merge")

    def __init__(self) -> None:
        super().__init__("Merge: dry run", words("Trying each branch. Nothing is changed…", MUTED))
        # The branches for which the dry run found commits, until they are sent to be merged.
        self.ready: list[str] = []
        self.report: MergeReport | None = None

    def on_mount(self) -> None:
        team = station(self).team
        station(self).perform(lambda: merging.merge(team, USER, dry_run=True), self._reported, self._failed)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("merge", "clean_up") or bool(self.ready)

    def action_merge(self, cleanup: bool = False) -> None:
        team, names, self.ready = station(self).team, self.ready, []
        self.frame.border_title = words("Merge")
        self.text.show(words("Merging. The target moves only once the result has passed its check…", MUTED))
        self.keys.look_again()
        station(self).perform(lambda: merging.merge(team, USER, names, cleanup=cleanup), self._reported, self._failed)

    def action_clean_up(self) -> None:
        self.action_merge(cleanup=True)

    def _reported(self, report: MergeReport) -> None:
        app, self.report = station(self), report
        app.feed.poke()
        if self.is_open:
            self.ready = [branch.name for branch in report.branches if branch.commits] if report.dry_run else []
            self.frame.border_title = words(f"Merge into {report.into}{': dry run' * report.dry_run}")
            undo = joined(words("Back at the panes,", MUTED), app.hint("team.undo", "undoes this."))
            self.text.show(joined(_in_words(report), undo if report.saved else None, gap="\n\n"))
            self.keys.look_again()
        elif not report.dry_run:
            app.tell(str(report), "Merge", error=not report.ok)

    def _failed(self, error: str) -> None:
        if self.is_open:
            self.text.show(prose(error, BAD))
        else:
            station(self).complain(error)


def _in_words(report: MergeReport) -> Content:
    paragraphs = []
    for branch in report.branches:
        headline, _, rest = str(branch).partition("\n")
        glyph, style = ("✗", BAD) if not branch.ok else ("✓", GOOD) if branch.commits else ("·", MUTED)
        paragraphs.append(joined(words(f"{glyph} {headline}", style), prose(rest), gap="\n"))
    return joined(*paragraphs, gap="\n\n") or prose(str(report))
