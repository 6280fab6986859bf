"""What comes of a line that the user has typed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    # What to tell the user. It may be many lines.
    text: str = ""
    title: str = ""
    # Nothing was done, so the front end gives the line back to be corrected.
    is_error: bool = False
    # What only the front end can do: help, tmux, open_agent or leave.
    action: str | None = None
    argument: str = ""
    # Whom the next lines should go to, if that has changed.
    recipient: str | None = None
