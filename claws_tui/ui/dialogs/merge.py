"""The merge dialog, which shows a dry run first."""

from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content

from claws_tui.config.names import USER
from claws_tui.team.execution.commands import Progress
from claws_tui.team.merge import merging
from claws_tui.team.merge.report import MergeReport
from claws_tui.ui.context import app_context
from claws_tui.ui.dialogs.base import TextDialog
from claws_tui.ui.dialogs.progress import run_cancellable
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.style.content import inline, joined, multiline
from claws_tui.ui.style.theme import ACCENT, BAD, GOOD, MUTED


class Merge(TextDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("merge")

    def __init__(self) -> None:
        super().__init__("Merge: dry run", inline("Trying each branch. Nothing is changed…", MUTED))
        # The commit that the dry run showed of each branch with work, until they are sent to be merged.
        self.ready: dict[str, str] = {}
        self.report: MergeReport | None = None
        self._squash = False
        # The target is the goal's own branch.
        self._always_squashes = False

    def on_mount(self) -> None:
        team = app_context(self).team
        app_context(self).run_in_thread(lambda: merging.merge(team, USER, dry_run=True), self._reported, self._failed)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "squash" and self._always_squashes:
            return False
        return action not in ("merge", "clean_up", "squash") or bool(self.ready)

    def action_squash(self) -> None:
        """Switches squashing on or off. The dry run is not repeated, since that could bring in unseen commits."""
        self._squash = not self._squash
        self.footer.labels["merge.squash"] = "keep commits" if self._squash else "squash"
        self._show_report()

    def action_merge(self, cleanup: bool = False) -> None:
        team = app_context(self).team
        commits = self.ready
        into = self.report.into if self.report else ""
        squash = self._squash
        self.ready = {}
        self.frame.border_title = inline("Merge")
        self.text.show(inline("Merging. The target moves only once the result has passed its check…", MUTED))
        self.footer.refresh_view()

        def merge(progress: Progress) -> MergeReport:
            return merging.merge_commits(team, USER, commits, into, cleanup=cleanup, squash=squash, progress=progress)

        run_cancellable(app_context(self), "Merging", merge, self._reported, self._failed)

    def action_clean_up(self) -> None:
        self.action_merge(cleanup=True)

    def _reported(self, report: MergeReport) -> None:
        app = app_context(self)
        self.report = report
        app.reload_team()
        if self.is_open:
            shown = report.branches if report.dry_run else ()
            self.ready = {branch.name: branch.tip for branch in shown if branch.commits and branch.tip}
            self._always_squashes = report.dry_run and merging.squashes_into(app.team, report.into)
            suffix = ": dry run" if report.dry_run else ""
            self.frame.border_title = inline(f"Merge into {report.into}{suffix}")
            self._show_report()
        elif not report.dry_run:
            app.show_message(str(report), "Merge", error=not report.ok)

    def _show_report(self) -> None:
        if report := self.report:
            is_squashed = self.ready and (self._squash or self._always_squashes)
            squash = inline("Squash: each task lands as one commit.", ACCENT) if is_squashed else None
            undo = joined(inline("Back at the panes,", MUTED), app_context(self).hint("team.undo", "undoes this."))
            self.text.show(joined(squash, _in_words(report), undo if report.saved else None, gap="\n\n"))
            self.footer.refresh_view()

    def _failed(self, error: str) -> None:
        if self.is_open:
            self.text.show(multiline(error, BAD))
        else:
            app_context(self).show_error(error)


def _in_words(report: MergeReport) -> Content:
    paragraphs = []
    for branch in report.branches:
        headline, _, rest = str(branch).partition("\n")
        if not branch.ok:
            glyph, style = "✗", BAD
        elif branch.commits:
            glyph, style = "✓", GOOD
        else:
            glyph, style = "·", MUTED
        paragraphs.append(joined(inline(f"{glyph} {headline}", style), multiline(rest), gap="\n"))
    return joined(*paragraphs, gap="\n\n") or multiline(str(report))
