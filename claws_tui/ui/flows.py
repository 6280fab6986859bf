"""What the main screen's actions do, a function for each. Each imports its own dialog, to keep the start quick."""

import contextlib
import subprocess
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from claws_tui.config.choices import Mode
from claws_tui.config.names import USER
from claws_tui.errors import ClawsError, explain
from claws_tui.state.agents import AgentState
from claws_tui.state.folder import team_in, teams_in
from claws_tui.state.inbox import Message
from claws_tui.team.view import OwnTeam, TeamView
from claws_tui.text import count
from claws_tui.ui.app import DEMO, Workstation
from claws_tui.ui.describe import title_of
from claws_tui.ui.dialogs.dialog import Choice, Confirm, Option
from claws_tui.ui.look import MUTED, joined, prose, request_text, words

if TYPE_CHECKING:
    from claws_tui.team.undo import Saved

_MODES = {
    Mode.PLAN: "reads only",
    Mode.ASK: "asks before every edit and command",
    Mode.ACCEPT_EDITS: "asks only for what leaves the sandbox",
    Mode.AUTO: "never asks; guards and deny rules still hold",
}


def _if_confirmed(app: Workstation, question: Confirm, then: Callable[[], object]) -> None:
    def answered(yes: bool | None) -> None:
        if yes:
            then()

    app.push_screen(question, answered)


def _if_chosen(app: Workstation, choice: Choice, work: Callable[[Option], object]) -> None:
    app.push_screen(choice, lambda option: app.change(lambda: work(option)) if option else None)


# The focused agent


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
        _if_confirmed(app, question, lambda: app.change(lambda: control.kill(team, USER, run.id)))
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
        _if_chosen(app, Choice(f"Permission mode of {title}", options, agent.permission_mode), change)


def details(app: Workstation) -> None:
    from claws_tui.ui.dialogs.details import Details

    if agent := app.main.agent:
        app.push_screen(Details(app.picture, agent, app.ahead.get(agent.name, 0)))


# The team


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
        return _if_confirmed(
            app, Confirm("Undo this?", text, "undo"), lambda: app.change(lambda: undoing.undo(team, USER))
        )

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
    _if_confirmed(app, Confirm("Shut the team down?", about, "ask them"), lambda: app.push_screen(Shutdown()))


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
    _if_confirmed(app, Confirm("Trust this repository?", text, "trust"), lambda: app.change(grant))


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
        _if_chosen(app, Choice("Lead with an outside agent", options), use)
    else:
        app.tell("No outside agent is installed. Claude Code, Codex, Gemini CLI and opencode can all be used.")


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


# Other screens


def review(app: Workstation) -> None:
    from claws_tui.ui.review import ReviewScreen

    agent = app.main.agent
    app.push_screen(ReviewScreen(app.team, agent.name if agent and agent.branch else None), lambda _: app.feed.poke())


def board(app: Workstation, task_id: str | None = None) -> None:
    from claws_tui.ui.screens.board import Board

    app.push_screen(Board(task_id or (app.main.agent.current_task if app.main.agent else None)))


def inbox(app: Workstation, message: Message | None = None) -> None:
    from claws_tui.ui.screens.history import Inbox

    app.push_screen(Inbox(message))


def timeline(app: Workstation) -> None:
    from claws_tui.ui.screens.history import Timeline

    app.show_digest(None)
    app.push_screen(Timeline())


def tmux(app: Workstation) -> None:
    from claws_tui.team import tmux as panes

    team = app.team

    def attach(opened: str) -> None:
        try:
            if command := panes.attach_command(team):
                with app.suspend():
                    subprocess.run(command, check=False)
            else:
                app.tell(opened)
        except SuspendNotSupported:
            app.tell(opened)
        except (ClawsError, OSError) as error:
            app.complain(explain(error))

    app.perform(lambda: panes.open_view(team), attach)


# The workstation


def settings(app: Workstation) -> None:
    from claws_tui.ui.screens.settings import SettingsScreen

    app.push_screen(SettingsScreen())


def theme(app: Workstation) -> None:
    from claws_tui.ui.screens.settings import save

    app.theme = other = "light" if app.current_theme.dark else "dark"
    app.change(lambda: save(app, "theme", other))


def help(app: Workstation) -> None:
    from claws_tui.ui.screens.help import Help

    app.push_screen(Help())


def palette(app: Workstation) -> None:
    from claws_tui.ui.dialogs.palette import GO_TO, Palette

    async def chosen(option: Option | None) -> None:
        if option and option.value.startswith(GO_TO):
            await app.main.open_agent(option.value.removeprefix(GO_TO))
        elif option and app.main.check_action("do", (option.value,)):
            await app.main.action_do(option.value)

    app.push_screen(Palette(app.main.situation), chosen)


def demo(app: Workstation) -> None:
    app.exit(DEMO)


def leave(app: Workstation) -> None:
    if not (app.picture.own and app.picture.anyone_running):
        return app.exit()
    from claws_tui.ui.dialogs.shutdown import Leave, Shutdown

    def answered(shut_down: bool | None) -> None:
        if shut_down:
            app.push_screen(Shutdown(leave=True))
        elif shut_down is not None:
            option = f" --team {app.team.key}" if app.team.key else ""
            app.exit(f"The team is still running. `claws{option}` opens it again; `claws{option} stop` shuts it down.")

    if app.picture.overview.demo:
        # The script that stands for its model ends with this process.
        app.push_screen(Shutdown(leave=True, force=True))
    else:
        app.push_screen(Leave(app.picture), answered)
    return None
