"""What `claws doctor` says of models and providers."""

from claws_tui.config.models import INHERIT, is_external
from claws_tui.config.settings import Settings
from claws_tui.errors import ClawsError
from claws_tui.state.folder import TeamFolder
from claws_tui.team.core import credentials, model_lists
from claws_tui.team.core.settings import usable_model
from claws_tui.team.doctor.findings import Found, Severity, readable_settings


def check(team: TeamFolder) -> Found:
    settings = readable_settings(team)
    named = [settings.model, settings.teammate_model, settings.fallback_model, settings.subagents.model]
    models = [model for model in dict.fromkeys(named) if model and model != INHERIT]
    findings = (_examine(settings, model) for model in models or [Settings.model])
    yield from dict.fromkeys(findings)


def _examine(settings: Settings, model: str) -> tuple[Severity, str]:
    provider = settings.provider_of(model)
    if is_external(model):
        return Severity.OK, f"{model} has its own login, which is not tried until its first turn"
    try:
        if missing := credentials.missing_credentials(settings, model):
            return Severity.PROBLEM, missing
        usable_model(settings, model)
        if provider.serves_claude:
            return Severity.OK, f"found for {provider.name}; they are not tried until the first request"
        model_lists.models_of(provider)
    except model_lists.NoListError as error:
        return Severity.WARNING, f"{model} could not be looked up at {provider.name}: {error}"
    except ClawsError as error:
        return Severity.PROBLEM, str(error)
    return Severity.OK, f"{provider.name} answers, and has {model}"
