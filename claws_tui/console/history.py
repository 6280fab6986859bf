"""For each recipient, what has been typed to them, and the draft that is not sent yet."""

import contextlib
from dataclasses import dataclass, field

from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.state import protocol
from claws_tui.team.view import TeamView
from claws_tui.text import plain

# How much of a recipient's mail is looked through.
_MAIL_LIMIT = 300


def sent_before(view: TeamView, name: str) -> list[str]:
    """The user's mail to `name`, oldest first. The mail is the record, so history outlasts a dropped connection."""
    with contextlib.suppress(ClawsError, OSError):
        mine = [message for message in view.mail(name, _MAIL_LIMIT) if message.sender == USER]
        return [plain(message.text) for message in mine if protocol.kind_of(message) is None]
    return []


@dataclass
class History:
    view: TeamView
    name: str
    draft: str = ""
    _typed: list[str] = field(default_factory=list)
    # While the user walks back through it: the entries, the last being the draft, and where they are.
    _walk: list[str] = field(default_factory=list)
    _position: int = 0

    def add(self, text: str) -> None:
        self._typed.append(text)
        self.stop_walking()

    def stop_walking(self) -> None:
        self._walk = []

    def step(self, current: str, direction: int) -> str | None:
        """The older entry for -1, the newer for 1, or None at either end. Edits on the way are kept."""
        if not self._walk:
            newest_first = dict.fromkeys(reversed([*sent_before(self.view, self.name), *self._typed]))
            self._walk = [*reversed(newest_first), current]
            self._position = len(self._walk) - 1
        if not 0 <= self._position + direction < len(self._walk):
            return None
        self._walk[self._position] = current
        self._position += direction
        return self._walk[self._position]
