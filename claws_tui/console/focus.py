"""A message box that `/focus` has bound to one sub-agent, and when that lapses."""

import math
import re
from dataclasses import dataclass

from claws_tui.errors import ClawsError
from claws_tui.text import duration, one_line

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "": 3600}


@dataclass(frozen=True)
class Focus:
    name: str
    title: str
    since: float
    last_used: float
    # 0 is never.
    idle_seconds: float = 0
    max_age_seconds: float = 0

    @property
    def lapses_at(self) -> float:
        """Returns the time at which the first limit is reached, or infinity if there is none."""
        limits = ((self.last_used, self.idle_seconds), (self.since, self.max_age_seconds))
        return min((start + seconds for start, seconds in limits if seconds > 0), default=math.inf)

    def describe(self) -> str:
        limits = {"without a message": self.idle_seconds, "in all": self.max_age_seconds}
        when = " or ".join(f"{duration(seconds)} {kind}" for kind, seconds in limits.items() if seconds > 0)
        return f"Messages go to {self.title} until /unfocus" + (f", or after {when}." if when else ".")


def parse_seconds(text: str) -> float:
    """Returns the seconds in `90s`, `30m`, `2h`, `1d` or a bare number of hours, and 0 for `off`."""
    if text.lower() in ("off", "never"):
        return 0
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smhd]?)", text.lower())
    if not found:
        raise ClawsError(f"'{one_line(text, 30)}' is not a length of time. Try 30m, 2h, 1d or off.")
    return float(found[1]) * _SECONDS[found[2]]
