"""Actions on the workstation itself."""

from claws_tui.ui.app import DEMO, Workstation
from claws_tui.ui.dialogs.dialog import Option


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
    from claws_tui.ui.dialogs.palette import GO_TO, IN_LOG, Palette

    now = app.main.situation

    async def chosen(option: Option | None) -> None:
        if option and option.value.startswith(GO_TO):
            await app.main.open_agent(option.value.removeprefix(GO_TO))
        elif option and now.agent and option.value.startswith(IN_LOG):
            await app.main.open_agent(now.agent.name)
            pane, action = app.main.grid.panes.get(now.agent.name), option.value.removeprefix(IN_LOG)
            if pane and action == "ask":
                # At once, so that the very next key is part of the search.
                pane.view.action_ask()
            elif pane:
                # A pane that was on another page has no rows until it has been painted.
                pane.call_after_refresh(pane.view.run_action, action)
        elif option and app.main.check_action("do", (option.value,)):
            await app.main.action_do(option.value)

    app.push_screen(Palette(now), chosen)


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
