"""Escalate, which is offered only where paths are classified."""

from claws_tui.config.enums import Level
from claws_tui.state.levels import level_of_agent
from claws_tui.team.core import classification
from claws_tui.tools.base import Access, Call, Tool
from claws_tui.tools.inputs import ToolInput


class EscalateInput(ToolInput):
    level: Level


def escalate(call: Call, arguments: EscalateInput) -> str:
    withheld = classification.escalate(call.team, call.actor, arguments.level)
    head = f"Your level is {level_of_agent(call.team, call.actor)}. It never falls."
    return "\n\n".join([head, *(f"Withheld from you earlier:\n{each}" for each in withheld)])


TOOLS = (
    Tool(
        "Escalate",
        "Raise your classification level, for good, to see mail, tasks and files of that level. Reading a classified "
        "file raises it too. What you then write takes your level, and agents below it cannot get your messages.",
        EscalateInput,
        escalate,
        Access.SELF,
        headline=("level",),
        offered=lambda team, name: classification.is_on(team),
    ),
)
