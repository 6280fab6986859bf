"""SubmitPlan and ReviewPlan."""

from pydantic import Field

from claws_tui.config.names import LEAD, Role
from claws_tui.state.roster import find_agent
from claws_tui.state.transcript_entries import (
    Facts,
)
from claws_tui.team.access import plan_approval
from claws_tui.team.core import supervision
from claws_tui.tools.base import LEAD_ONLY, Access, Call, Result, Tool
from claws_tui.tools.inputs import ToolInput


class SubmitPlanInput(ToolInput):
    plan: str = Field(description="What you will change, in which files, and how you will check it")


class ReviewPlanInput(ToolInput):
    name: str
    approve: bool
    feedback: str | None = Field(default=None, description="What to change; a rejection needs it")


def submit(call: Call, arguments: SubmitPlanInput) -> Result:
    plan_approval.submit(call.team, call.actor, arguments.plan)
    away = (
        "" if supervision.is_wanted(call.team, LEAD) else " The lead is not running; the plan is kept until it starts."
    )
    return Result(f"Sent to the lead.{away} End your turn: its answer wakes you.", facts=Facts(sent={LEAD: "its plan"}))


def review(call: Call, arguments: ReviewPlanInput) -> str:
    name = find_agent(call.team, arguments.name)
    approve = arguments.approve
    plan_approval.review(call.team, call.actor, name, approve, arguments.feedback)
    if approve and plan_approval.must_plan(call.team, name):
        return f"Approved, but {name} has claimed a task since it wrote this, and must first submit a plan for that."
    return f"Approved. {name} starts work." if approve else f"Rejected. {name} plans again."


TOOLS = (
    Tool(
        "SubmitPlan",
        "Send the lead your plan. Until it is approved you can only read, and each task needs its own.",
        SubmitPlanInput,
        submit,
        Access.TEAM,
        frozenset({Role.TEAMMATE}),
        headline=("plan",),
        offered=plan_approval.is_required,
    ),
    Tool(
        "ReviewPlan",
        "Approve or reject the plan that a teammate has submitted. It waits until you do.",
        ReviewPlanInput,
        review,
        Access.TEAM,
        LEAD_ONLY,
        headline=("name", "feedback"),
    ),
)
