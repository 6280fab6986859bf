"""SubmitReview, which only the review gate's reviewer has."""

from pydantic import Field

from claws_tui.config.names import Role
from claws_tui.state.subagent_runs import is_reviewer
from claws_tui.team.merge import reviewer
from claws_tui.tools.base import Access, Call, Tool
from claws_tui.tools.inputs import ToolInput


class SubmitReviewInput(ToolInput):
    approve: bool
    findings: str = Field(default="", description="What must change, if you do not approve. It goes to the author")


def submit(call: Call, arguments: SubmitReviewInput) -> str:
    reviewer.give_verdict(call.team, call.actor, arguments.approve, arguments.findings)
    return "Your verdict is recorded. End your turn."


TOOLS = (
    Tool(
        "SubmitReview",
        "Approve the change, or send findings to its author.",
        SubmitReviewInput,
        submit,
        Access.SELF,
        frozenset({Role.SUBAGENT}),
        headline=("approve", "findings"),
        offered=is_reviewer,
    ),
)
