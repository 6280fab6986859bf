"""Actions on the team."""

import contextlib
from typing import TYPE_CHECKING

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.state.agents import AgentState
from claws_tui.state.folder import team_in, teams_in
from claws_tui.team.view import OwnTeam, TeamView
from claws_tui.text import count
from claws_tui.ui.app import Workstation
from claws_tui.ui.dialogs.dialog import Choice, Confirm, Option, Report
from claws_tui.ui.flows.asking import if_chosen, if_confirmed
from claws_tui.ui.look import MUTED, facts, joined, prose, request_text, words

if TYPE_CHECKING:
    from claws_tui.team.undo import Saved


def spawn(app: Workstation) -> None:
    from claws_tui.ui.dialogs.team_forms import spawn_form

    down = [each for each in app.picture.overview.agents[1:] if each.state in (AgentState.STOPPED, AgentState.FAILED)]
    again = app.main.agent if app.main.agent in down else None
    app.push_screen(spawn_form(app.team, app.picture, again))


def add_task(app: Workstation) -> None:
    from claws_tui.ui.dialogs.team_forms import new_task_form

    app.push_screen(new_task_form(app.view, app.picture))


def merge(app: Workstation) -> None:
    from claws_tui.ui.dialogs.merge import Merge

    app.push_screen(Merge())


def undo(app: Workstation) -> None:
    from claws_tui.team import undo as undoing

    team = app.team

    def ask(last: "Saved | None") -> None:
        if last is None:
            return app.tell("There is nothing to undo.")
        text = joined(prose(str(last)), words("Work done since then is kept.", MUTED), gap="\n\n")
        return if_confirmed(app, Confirm("Undo this?", text, "undo"), lambda: app.change(lambda: take_back(last)))

    def take_back(shown: "Saved") -> str:
        if undoing.last(team) != shown:
            raise ClawsError("That is no longer the last thing done, so nothing was undone. Look again.")
        return undoing.undo(team, USER)

    app.perform(lambda: undoing.last(team), ask)


def pause(app: Workstation) -> None:
    from claws_tui.team import pausing

    team = app.team
    app.perform(lambda: pausing.pause(team, USER))


def resume(app: Workstation) -> None:
    from claws_tui.ui.dialogs import team_forms

    team, budget, spent = app.team, app.picture.overview.budget_usd, app.picture.overview.usage.priced_usd
    if budget is not None and spent >= budget:
        app.push_screen(team_forms.budget_form(team, spent, budget))
    else:
        app.notify("Resuming…", timeout=1.5)
        app.change(lambda: team_forms.resume(team))


def shut_down(app: Workstation) -> None:
    from claws_tui.ui.dialogs.shutdown import Shutdown

    about = words("Each agent is asked, and one with work in hand declines. A resume brings them all back.")
    if_confirmed(app, Confirm("Shut the team down?", about, "ask them"), lambda: app.push_screen(Shutdown()))


def approvals(app: Workstation) -> None:
    from claws_tui.ui.dialogs.approvals import Approvals

    app.push_screen(Approvals(app.main.request or app.picture.approvals[0]))


def trust(app: Workstation) -> None:
    from claws_tui.team import trust as trusting

    team, shown = app.team, app.picture.untrusted

    def grant() -> str:
        if tuple(trusting.untrusted(team)) != shown:
            raise ClawsError("The repository's files changed while you were reading. Look at them again.")
        trusting.trust(team, USER)
        return "Trusted. You are asked again if they change."

    about = words("This repository's own files ask for the following. Commands among them run on this machine.", MUTED)
    text = joined(about, joined(*(joined("•", request_text(line)) for line in shown), gap="\n"), gap="\n\n")
    if_confirmed(app, Confirm("Trust this repository?", text, "trust"), lambda: app.change(grant))


def enable(app: Workstation) -> None:
    from claws_tui.ui.screens.settings import save

    app.change(lambda: save(app, "teamEnabled", True) or "Teams are on. The settings can switch them off.")


def outside_lead(app: Workstation) -> None:
    from claws_tui.team.settings import store_options

    team = app.team

    def use(option: Option) -> str:
        store_options(team, {"model": option.value})
        return f"This team now runs on {option.label}. Type a goal."

    if options := [Option(model, model, "on its own login; only partly guarded") for model in app.outside_agents]:
        if_chosen(app, Choice("Lead with an outside agent", options), use)
    else:
        from claws_tui.config.outside_agents import BUILT_IN

        ways = facts(*((agent.title, agent.install) for agent in BUILT_IN))
        about = words("Install one, sign in to it, and run claws again.")
        app.push_screen(Report("No outside agent is installed", joined(about, ways, gap="\n\n")))


def switch(app: Workstation) -> None:
    async def chosen(option: Option | None) -> None:
        if option and option.value != app.view:
            await app.switch_team(option.value)

    app.perform(lambda: _teams(app), lambda options: app.push_screen(Choice("Teams", options, app.view), chosen))


def _teams(app: Workstation) -> list[Option]:
    from claws_tui.team.claude_code.view import ClaudeCodeTeam, claude_code_teams

    views: list[TeamView] = [OwnTeam(team) for team in (team_in(app.workspace), *teams_in(app.workspace))]
    views += [*map(ClaudeCodeTeam, claude_code_teams()), app.view]
    options: list[Option] = []
    for view in (view for at, view in enumerate(views) if view not in views[:at]):
        with contextlib.suppress(ClawsError, OSError):
            overview, team = view.overview(), view.folder
            where = "Claude Code" if team is None else f"--team {team.key}" if team.key else "default"
            about = f"{where} · {overview.state} · {count(len(overview.agents), 'agent')}"
            options.append(Option(view, overview.name, about))
    return options
