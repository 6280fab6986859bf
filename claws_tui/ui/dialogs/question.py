"""An agent's question, or the lead's plan, in full. One key picks an option, or the user types an answer."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll

from claws_tui.config.names import USER
from claws_tui.state.events import Event
from claws_tui.state.questions import Question
from claws_tui.team.access import questions
from claws_tui.text import head_and_tail
from claws_tui.ui.context import AppContext, app_context
from claws_tui.ui.dialogs.base import Dialog
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.style.content import emphasized, inline
from claws_tui.ui.style.theme import KEY
from claws_tui.ui.widgets.line_input import LineInput
from claws_tui.ui.widgets.text_label import TextLabel

_SHOWN_CHARACTERS = 100_000
# The border, the field, the footer and the gaps between them.
_FRAME_LINES = 8


def answer(app: AppContext, question: Question, text: str) -> None:
    team = app.team
    app.mutate(lambda: questions.answer(team, USER, question.id, text))


class QuestionDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings("question"),
        *(Binding(digit, f"choose({digit})", show=False) for digit in "123456789"),
    ]
    AUTO_FOCUS = ""

    def __init__(self, question: Question, typing: bool = False) -> None:
        """With `typing`, or with no options, it opens with the cursor in the field."""
        title = f"The plan of {question.agent}" if question.is_plan else f"{question.agent} asks"
        labels = {"dialog.close": "later"} | ({"question.type": "ask for changes"} if question.is_plan else {})
        super().__init__(title, labels, wide=question.is_plan or len(question.text) > 600)
        self.add_class("question")
        self._question = question
        self._options = () if question.is_plan else question.options
        self._starts_typing = typing or not question.options
        prompt = "press a number, or Tab to write your own answer" if self._options else "your answer"
        self._field = LineInput(placeholder="what should change" if question.is_plan else prompt)
        self._field.add_class("field")
        text = emphasized(head_and_tail(question.text, _SHOWN_CHARACTERS))
        self._question_box = VerticalScroll(TextLabel(text), id="asked")
        self._options_box = VerticalScroll(id="options", can_focus=False)

    def body(self) -> ComposeResult:
        yield self._question_box
        # The options stay in view, however long the question is.
        with self._options_box:
            for number, option in enumerate(self._options, 1):
                key = TextLabel(inline(str(number), KEY), classes="number")
                yield Horizontal(key, TextLabel(emphasized(option), classes="option"), classes="row")
        yield self._field

    def on_mount(self) -> None:
        self.set_focus(self._field if self._starts_typing else self._question_box)

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit)

    def _fit(self) -> None:
        """Gives the question the height that the options and the field leave."""
        self._question_box.styles.max_height = max(3, self.size.height - self._options_box.size.height - _FRAME_LINES)

    async def team_changed(self, events: list[Event]) -> None:
        waiting = app_context(self).snapshot.overview.questions
        # What the user has typed is not taken from under them.
        if self.is_active and not self._field.value and all(each.id != self._question.id for each in waiting):
            self.close()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "approve":
            return self._question.is_plan
        if action == "send":
            return self._field.has_focus
        return action != "type" or not self._field.has_focus

    def action_choose(self, number: int) -> None:
        if number <= len(self._options):
            self._answer(self._options[number - 1])

    def action_approve(self) -> None:
        self._answer(questions.APPROVE_PLAN)

    def action_type(self) -> None:
        self.set_focus(self._field)

    def action_send(self) -> None:
        if self._field.value.strip():
            self._answer(self._field.value)

    def _answer(self, text: str) -> None:
        app = app_context(self)
        team = app.team

        def answered(outcome: str) -> None:
            self.close()
            app.report_change(outcome)

        # The dialog stays until the answer is stored, so that a refusal loses no typing.
        app.run_in_thread(lambda: questions.answer(team, USER, self._question.id, text), answered)
