"""The /command that ends the goal and starts the next."""

from claws_tui.config.names import LEAD
from claws_tui.console.command import CommandContext, SlashCommand
from claws_tui.console.result import FrontEndAction, LineResult
from claws_tui.errors import ClawsError
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import info_file
from claws_tui.team.core.settings import Options
from claws_tui.team.lifecycle import conversation_control
from claws_tui.team.status.unfinished import unfinished_work
from claws_tui.team.workflows.new_goal import new_goal


def start_goal(team: TeamFolder, text: str, flags: Options, branch: str | None = None) -> str:
    """Starts a new goal, and returns what to tell the user. The `flags` of the front end hold for it too."""
    stored = info_file(team).get().options
    # A flag such as the budget may have been changed since the front end started.
    options = {key: stored.get(key, value) for key, value in flags.items()}
    return str(new_goal(team, text or None, options, branch))


def _new(context: CommandContext) -> LineResult | str:
    team = context.team
    text = context.argument
    if not text:
        return conversation_control.clear(team, context.agent)
    if info_file(team).get().demo:
        raise ClawsError("The demo's script has only this one goal.")
    if context.state.refusal:
        raise ClawsError(context.state.refusal)
    if unfinished := unfinished_work(team):
        refusal = "\n".join(["The last goal is not finished.", *unfinished, "`claws new` ends it all the same."])
        return LineResult(refusal, is_error=True, action=FrontEndAction.ASK_NEW_GOAL, argument=text)
    told = start_goal(team, text, context.state.flags)
    context.state.focus = None
    return LineResult(told, "New goal", recipient=LEAD)


COMMANDS = (
    SlashCommand(
        "new",
        "[GOAL]",
        "End the last goal, and start fresh",
        _new,
        "Work that is not merged is saved on branches. With no GOAL, it is /clear.",
    ),
)
