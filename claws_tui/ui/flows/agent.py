"""Actions on the focused agent."""

from claws_tui.config.choices import Mode
from claws_tui.config.names import USER
from claws_tui.ui.app import Workstation
from claws_tui.ui.describe import title_of
from claws_tui.ui.dialogs.dialog import Choice, Confirm, Option
from claws_tui.ui.flows.asking import if_chosen, if_confirmed
from claws_tui.ui.look import words

_MODES = {
    Mode.PLAN: "reads only",
    Mode.ASK: "asks before every edit and command",
    Mode.ACCEPT_EDITS: "asks only for what leaves the sandbox",
    Mode.AUTO: "never asks; guards and deny rules still hold",
}


def approve(app: Workstation, always: bool = False) -> None:
    from claws_tui.ui.dialogs.approvals import allow

    if request := app.main.request:
        allow(app, request, always)


def always(app: Workstation) -> None:
    approve(app, always=True)


def refuse(app: Workstation) -> None:
    from claws_tui.ui.dialogs import approvals

    if request := app.main.request:
        approvals.refuse(app, request)


def interrupt(app: Workstation) -> None:
    from claws_tui.team import stopping

    if agent := app.main.agent:
        team, title = app.team, title_of(app.picture, agent.name)
        app.change(lambda: stopping.interrupt(team, USER, agent.name).replace(agent.name, title, 1))


def stop(app: Workstation) -> None:
    from claws_tui.team.subagents import control
    from claws_tui.ui.dialogs.shutdown import Shutdown

    team, agent = app.team, app.main.agent
    if agent and (run := agent.run):
        question = Confirm(f"Kill {run.title}?", words("Its commands and its own sub-agents end too."), "kill")
        if_confirmed(app, question, lambda: app.change(lambda: control.kill(team, USER, run.id)))
    elif agent:
        app.push_screen(Shutdown([agent.name]))


def mode(app: Workstation) -> None:
    from claws_tui.team.permissions import set_mode

    if agent := app.main.agent:
        team, title = app.team, title_of(app.picture, agent.name)

        def change(option: Option) -> str:
            set_mode(team, USER, agent.name, option.value)
            return f"{title} is now in {option.label} mode."

        options = [Option(each, each.value, about) for each, about in _MODES.items()]
        if_chosen(app, Choice(f"Permission mode of {title}", options, agent.permission_mode), change)


def details(app: Workstation) -> None:
    from claws_tui.ui.dialogs.details import Details

    if agent := app.main.agent:
        app.push_screen(Details(app.picture, agent, app.ahead.get(agent.name, 0)))
