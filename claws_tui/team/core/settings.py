"""The settings that apply to a team: the files, then the flags that it was started with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from claws_tui.config import settings
from claws_tui.config.models import EXTERNAL_PREFIX, INHERIT, check_model, cost_of, is_external, tidy_model
from claws_tui.config.names import Role, role_of
from claws_tui.config.settings import Settings
from claws_tui.errors import ClawsError
from claws_tui.policy import layers
from claws_tui.state import atomic_io, locations
from claws_tui.state.agents import profile_file
from claws_tui.state.folder import TeamFolder
from claws_tui.state.roster import TeamInfo, info_file, roster_file

Options = Mapping[str, Any]
"""Flags, under the keys of a settings file; `acceptAll` stands for --accept-all."""

IDLE_TIMEOUT_SECONDS = 300
MAX_LIFETIME_SECONDS = 3600


def settings_for(team: TeamFolder, options: Options | None = None) -> Settings:
    """Returns the team's settings, without those that the user has yet to trust.

    With `options`, returns what the settings would be once those were stored.
    """
    info = info_file(team).get()
    flags = settings.flag_layer(info.options | dict(options or {}))
    return layers.load(team.workspace, flags, trusts_all=_accepts_all(info, options or {}))


def accepts_all(team: TeamFolder, options: Options | None = None) -> bool:
    """Returns whether --accept-all holds, which also trusts the repository."""
    return _accepts_all(info_file(team).get(), options or {})


def _accepts_all(info: TeamInfo, options: Options) -> bool:
    return bool(options.get("acceptAll", info.accept_all and "permissions" not in options))


def model_for(team: TeamFolder, name: str) -> str:
    model = profile_file(team, name).get().model
    if model in (None, INHERIT):
        chosen = settings_for(team)
        if model is None and role_of(name) is Role.TEAMMATE:
            model = chosen.teammate_model
        if model in (None, INHERIT):
            model = chosen.model
    return Settings.model if model in (None, INHERIT) else str(model)


def check_options(team: TeamFolder, options: Options) -> Settings:
    """Returns the settings that `options` would give, or refuses them if the model or the hooks are unusable."""
    # Imported here to keep it out of `claws status`.
    from claws_tui.shell import hooks

    result = settings_for(team, options)
    for model in filter(None, (result.model, result.teammate_model, result.fallback_model)):
        usable_model(result, model)
    if is_external(result.fallback_model):
        raise ClawsError("fallbackModel cannot be an external agent. Name a model.")
    hooks.parse(result.hooks)
    return result


def usable_model(chosen: Settings, model: str) -> str:
    """Returns the name of a model that somebody is choosing. It must be allowed, and its provider must have it."""
    # Imported here to keep it out of `claws status`.
    from claws_tui.team.core import model_lists

    model = allowed_model(chosen, model)
    model_lists.refuse_if_unlisted(chosen, model)
    return model


def allowed_model(chosen: Settings, model: str) -> str:
    """Returns the model's name. Refuses an impossible name, or a model with no price where there is a budget."""
    model = tidy_model(model)
    provider, name = chosen.split_model(model)
    model = model.removesuffix(name) + check_model(name, provider)
    if model.startswith(EXTERNAL_PREFIX):
        # Imported here to keep it out of `claws status`.
        from claws_tui.config import external_agents

        return external_agents.find(chosen, model).model
    if chosen.budget_usd is not None and model != INHERIT and cost_of(model, chosen.prices) is None:
        raise ClawsError(
            f"The price of {model} is not known, so a budget cannot be kept. Add to your settings: "
            f'"prices": {{"{model}": {{"input": 3, "output": 15}}}}, with its dollars a million tokens.'
        )
    return model


def store_options(team: TeamFolder, options: Options) -> None:
    """Keeps these flags with the team. Running agents see them at their next request."""
    check_options(team, options)
    team.prepare()
    file = info_file(team)
    with file.lock():
        info = file.get()
        flags = {key: value for key, value in options.items() if key != "acceptAll"}
        file.update(options=info.options | flags, accept_all=_accepts_all(info, options))


def save_setting(path: Path, key: str, value: object) -> None:
    """Changes one key of the settings file at `path`; see `config.settings.user_file` and `project_file`."""
    # Imported here to keep it out of `claws status`.
    from claws_tui.config.settings_editor import with_setting

    path = path.resolve()
    text = with_setting(path, key, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic_io.write_atomic(
        path, text.encode(), mode=path.stat().st_mode & 0o777 if path.exists() else atomic_io.NEW_FILE_MODE
    )


def teams_enabled(team: TeamFolder) -> bool:
    """Returns whether teams are on. Where the setting is unset, they are once somebody has started a team."""
    chosen = settings_for(team).team_enabled
    return chosen if chosen is not None else info_file(team).get().consent or roster_file(team).path.exists()


def refuse_if_teams_off(team: TeamFolder) -> None:
    if settings_for(team).team_enabled is False:
        raise ClawsError('Teams are switched off. Set "teamEnabled": true in .thclaws/settings.json to use them.')


def is_unattended(team: TeamFolder) -> bool:
    """Returns whether `claws run` is driving the team, so that nobody is there to answer."""
    return atomic_io.is_held(locations.run_lock(team))


def timeouts(team: TeamFolder) -> tuple[float, float]:
    """Returns the idle timeout and the lifetime, in seconds. 0 is off."""
    info = info_file(team).get()
    chosen = settings_for(team)
    on = info.timed or is_unattended(team)
    idle = (info.idle_timeout_seconds, chosen.idle_timeout_seconds, IDLE_TIMEOUT_SECONDS if on else 0)
    lifetime = (info.max_lifetime_seconds, chosen.max_lifetime_seconds, MAX_LIFETIME_SECONDS if on else 0)
    return next(value for value in idle if value is not None), next(value for value in lifetime if value is not None)
