"""The settings that people change most. Each is saved at once, and takes effect with no restart."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from claws_tui.config import settings
from claws_tui.config.enums import EFFORTS, Mode, ReviewGate
from claws_tui.errors import ClawsError
from claws_tui.state.roster import info_file
from claws_tui.team.core.settings import check_options, save_setting, store_options
from claws_tui.ui.context import AppContext, app_context
from claws_tui.ui.dialogs.base import Choice, Option
from claws_tui.ui.dialogs.form import Field, Form, Values
from claws_tui.ui.keys.actions import SCOPES
from claws_tui.ui.keys.bindings import bindings
from claws_tui.ui.screens.base import FullScreen
from claws_tui.ui.style.content import fitted, inline, joined
from claws_tui.ui.style.theme import ACCENT, MUTED, stylesheet
from claws_tui.ui.widgets.text_label import TextLabel
from claws_tui.ui.widgets.virtual_list import VirtualList

SWITCH = (True, False)


@dataclass(frozen=True)
class SettingRow:
    key: str
    about: str
    # With none, the value is typed.
    choices: Sequence[object] = ()
    number: bool = False

    @property
    def field(self) -> str:
        return settings.FIELD_NAMES[self.key]


SETTINGS = (
    SettingRow("teamEnabled", "The lead may start a team", SWITCH),
    SettingRow("model", "An alias, a model id or agent/NAME"),
    SettingRow("effort", "How hard the model thinks", list(EFFORTS)),
    SettingRow("permissions.defaultMode", "What agents may do without asking", [mode.value for mode in Mode]),
    SettingRow("bash.sandbox", "Confine commands to the workspace", ("workspace", "off")),
    SettingRow("budgetUsd", "Pause the team at this many dollars", number=True),
    SettingRow("verify", "A command that all work must pass"),
    SettingRow("autoMerge", "Merge each task as it completes", SWITCH),
    SettingRow("review", "Who approves work before it lands", [gate.value for gate in ReviewGate]),
    SettingRow("maxTeammates", "The most teammates in a team", number=True),
    SettingRow("idleTimeoutSeconds", "Nudge, then stop, idle teammates", number=True),
    SettingRow("teammateMode", "tmux also opens a pane for each", ("background", "tmux")),
    SettingRow("notifications", "Bell and desktop notification", SWITCH),
    SettingRow("theme", "Colours", ("dark", "light")),
)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None:
        return "not set"
    return f"{value:g}" if isinstance(value, float) else str(value)


def save(app: AppContext, key: str, value: object, path: Path | None = None) -> str | None:
    """Saves a setting, by default to the user's own file. Returns a warning if something overrides that file."""
    path = path or settings.user_file()
    field = settings.FIELD_NAMES[key]
    team = app.view.folder
    if team and key in ("model", "budgetUsd") and key in info_file(team).get().options:
        store_options(team, {key: value})
        return f"Changed for this team alone, which was started with a {key} of its own."
    if team and key in ("model", "budgetUsd") and value is not None:
        check_options(team, {key: value})
    if key == "permissions.defaultMode" and _is_bare_mode(path):
        key = "permissions"
    save_setting(path, key, value)
    project = settings.project_file(app.workspace)
    if team and field in settings.flag_layer(info_file(team).get().options):
        return f"Saved, but this team keeps the {key} that it was started with."
    if team and path != project and field in settings.read_layer(project):
        return f"Saved, but .thclaws/settings.json sets {key} too, and it wins."
    return None


def _is_bare_mode(path: Path) -> bool:
    """Returns whether the file has no rules under `permissions`, so that the short form can be kept."""
    return not {"allow", "deny"} & set(settings.read_layer(path))


class SettingsScreen(FullScreen):
    CSS_PATH = stylesheet("settings")
    HELP_TITLE = SCOPES["settings"]
    BINDINGS: ClassVar[list[BindingType]] = bindings("settings")

    def __init__(self) -> None:
        super().__init__({"list.choose": "change"})
        self.rows: VirtualList[SettingRow] = VirtualList(
            self._line, lambda each: each.key, id="settings", classes="framed -picking"
        )
        self.where = TextLabel(id="where")
        self._to_project = False

    def body(self) -> ComposeResult:
        self.rows.border_title = "Settings"
        yield from (self.rows, self.where)

    def on_mount(self) -> None:
        self.refresh_view()

    def refresh_view(self) -> None:
        self.rows.show(SETTINGS)
        file = ".thclaws/settings.json, for this project" if self._to_project else "your own file, for every project"
        rest = "The files take more keys than these: hooks, rules, prices, keys and others."
        self.where.show(joined(joined("Changes go to", inline(file, "bold")), inline(rest, MUTED), gap="\n"))

    def _value(self, setting: SettingRow) -> object:
        return self.app.theme if setting.key == "theme" else getattr(app_context(self).snapshot.settings, setting.field)

    def _line(self, setting: SettingRow, width: int) -> Content:
        value = self._value(setting)
        shown = fitted(inline(_shown(value), MUTED if value is None else ACCENT), max(11, width // 7))
        return joined(fitted(inline(setting.key), 24), shown, inline(setting.about, MUTED))

    def action_file(self) -> None:
        self._to_project = not self._to_project
        self.refresh_view()

    def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        app = app_context(self)
        setting = chosen.item
        now = self._value(chosen.item)
        path = settings.project_file(app.workspace) if self._to_project else None

        def picked(option: Option | None) -> None:
            if option:
                app.mutate(lambda: save(app, setting.key, option.value, path))

        def typed(values: Values) -> str | None:
            text = values["value"].strip()
            return save(app, setting.key, _number(text) if setting.number and text else text or None, path)

        if len(setting.choices) == 2:
            first, second = setting.choices
            picked(Option(second if now == first else first, ""))
        elif setting.choices:
            options = [*(Option(each, each) for each in setting.choices), Option(None, "not set", "the default")]
            app.push_screen(Choice(setting.key, options, now), picked)
        else:
            field = Field("value", "Value", "" if now is None else _shown(now), "empty for the default", suggested=True)
            app.push_screen(Form(setting.key, [field], typed, "save", setting.about))


def _number(text: str) -> float:
    try:
        number = float(text.removeprefix("$"))
        return int(number) if number == int(number) else number
    except (ValueError, OverflowError) as error:
        raise ClawsError("That is not a number. Write one such as 10, or nothing for the default.") from error
