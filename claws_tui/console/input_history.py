"""For each recipient, what has been typed to them, and the draft that is not sent yet."""

from dataclasses import dataclass, field

from claws_tui import diagnostics
from claws_tui.config.names import USER
from claws_tui.errors import ClawsError
from claws_tui.state import control_messages
from claws_tui.team.status.team_view import TeamView
from claws_tui.text import plain

# How many of a recipient's messages are looked through.
_MESSAGE_LIMIT = 300


def sent_before(view: TeamView, name: str) -> list[str]:
    """Returns the user's messages to `name`, oldest first. They come from its inbox, so they outlast this process."""
    try:
        mine = [message for message in view.mail(name, _MESSAGE_LIMIT) if message.sender == USER]
    except ClawsError:
        # A recipient such as `all` has no inbox.
        return []
    except OSError as error:
        diagnostics.log_failure(f"read the messages to {name}", error)
        return []
    return [plain(message.text) for message in mine if control_messages.kind_of(message) is None]


@dataclass
class InputHistory:
    view: TeamView
    name: str
    draft: str = ""
    _typed: list[str] = field(default_factory=list)
    # While the user steps through the history: its entries, the last being the draft, and the one shown.
    _walk: list[str] = field(default_factory=list)
    _position: int = 0

    def add(self, text: str) -> None:
        self._typed.append(text)
        self.stop_walking()

    def stop_walking(self) -> None:
        self._walk = []

    def step(self, current: str, direction: int) -> str | None:
        """Returns the older entry for -1, the newer for 1, or None at either end. Edits on the way are kept."""
        if not self._walk:
            newest_first = dict.fromkeys(reversed([*sent_before(self.view, self.name), *self._typed]))
            self._walk = [*reversed(newest_first), current]
            self._position = len(self._walk) - 1
        if not 0 <= self._position + direction < len(self._walk):
            return None
        self._walk[self._position] = current
        self._position += direction
        return self._walk[self._position]
