"""Comments that are written and not sent yet."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from claws_tui.config.names import USER
from claws_tui.state.folder import TeamFolder
from claws_tui.team.merge.review import Comment, Review, send_comments
from claws_tui.text import count, one_line
from claws_tui.ui.context import AppContext
from claws_tui.ui.dialogs.base import Choice, Option
from claws_tui.ui.dialogs.form import Field, Form, Values
from claws_tui.ui.screens.review.document import Spot, followed


class Drafts:
    def __init__(self, app: AppContext, team: TeamFolder, changed: Callable[[], None]) -> None:
        self._app = app
        self._team = team
        self._changed = changed
        self.by_name: defaultdict[str, dict[Spot, Comment]] = defaultdict(dict)

    def edit(self, name: str, spots: list[Spot]) -> None:
        """Opens a form for the comment on one of `spots`, or a new one on the first. An empty one is removed."""
        drafts = self.by_name[name]
        spot = next((each for each in spots if each in drafts), spots[0])
        path, uncommitted, line = spot

        def keep(values: Values) -> None:
            if text := values["text"].strip():
                drafts[spot] = Comment(path, line, uncommitted, text)
            else:
                drafts.pop(spot, None)

        field = Field("text", "Comment", drafts[spot].text if spot in drafts else "", long=True)
        form = Form(f"{path}:{line.new or line.old}", [field], keep, "keep", one_line(line.text, 200))
        self._app.push_screen(form, lambda _: self._changed())

    def follow(self, review: Review) -> None:
        """Keeps each comment on its line, which an edit above it renumbers and a commit moves."""
        drafts = self.by_name[review.name]
        for spot in list(drafts):
            if (now := followed(spot, review)) not in drafts:
                drafts[now] = replace(drafts.pop(spot), uncommitted=now[1], line=now[2])

    def send(self, name: str, then: Callable[[], None] = lambda: None) -> None:
        """Sends the comments on a teammate's branch, and calls `then`. If that fails, they are kept."""
        drafts = self.by_name.pop(name, {})

        def sent(outcome: str) -> None:
            self._app.report_change(outcome)
            then()

        def refused(problem: str) -> None:
            self.by_name[name] = drafts | self.by_name[name]
            self._changed()
            self._app.show_error(problem)

        self._changed()
        self._app.run_in_thread(lambda: send_comments(self._team, USER, name, list(drafts.values())), sent, refused)

    def confirm_leaving(self, leave: Callable[[], None]) -> None:
        """Calls `leave`, once the user has said whether to send or discard any unsent comments."""

        def send_all() -> None:
            if name := next((name for name, drafts in self.by_name.items() if drafts), None):
                self.send(name, send_all)
            else:
                leave()

        def answered(option: Option | None) -> None:
            if option:
                option.value()

        if unsent := sum(map(len, self.by_name.values())):
            options = [Option(send_all, "Send, then leave"), Option(leave, "Discard, then leave")]
            choice = Choice(f"{count(unsent, 'comment')} not sent yet", options)
            self._app.push_screen(choice, answered)
        else:
            leave()
