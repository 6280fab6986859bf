"""What one of `claws doctor`'s checks yields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from claws_tui.config.settings import Settings
from claws_tui.errors import ClawsError
from claws_tui.state.folder import TeamFolder
from claws_tui.team.core.settings import settings_for


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"
    FIXED = "fixed"


@dataclass(frozen=True)
class Finding:
    area: str
    verdict: Severity
    text: str
    fix: Callable[[], object] | None = None


Found = Iterator[tuple[Severity, str] | tuple[Severity, str, Callable[[], object]]]


def readable_settings(team: TeamFolder) -> Settings:
    """Returns the settings, or the defaults if they have a mistake, which another check reports."""
    try:
        return settings_for(team)
    except ClawsError:
        return Settings()
