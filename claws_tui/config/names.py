"""Names of teams and agents. They become file and branch names, so they are checked before any use."""

import re
from enum import StrEnum

from claws_tui.errors import ClawsError
from claws_tui.text import one_line

LEAD = "lead"
USER = "user"
# A teammate's name cannot hold a dot, so neither of these can be taken by one.
RUNTIME = "claws.runtime"
SUBAGENT_PREFIX = "sub."

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}")


class Role(StrEnum):
    USER = "user"
    RUNTIME = "runtime"
    LEAD = "lead"
    TEAMMATE = "teammate"
    SUBAGENT = "subagent"


def role_of(actor: str) -> Role:
    if actor.startswith(SUBAGENT_PREFIX):
        return Role.SUBAGENT
    return {USER: Role.USER, RUNTIME: Role.RUNTIME, LEAD: Role.LEAD}.get(actor, Role.TEAMMATE)


def shown_name(actor: str) -> str:
    """Returns what to call `actor` in text that a person or a model reads."""
    return "claws" if actor == RUNTIME else actor


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_name(name: str, what: str = "name") -> str:
    """Returns `name` if it is valid. `what` names it in the refusal."""
    if not is_name(name):
        visible = name if name.isprintable() else repr(name[:70])[1:-1]
        raise ClawsError(
            f"'{one_line(visible, 70)}' is not a valid {what}: "
            "use 1 to 64 letters, digits, '_' or '-', not starting with '-'."
        )
    return name


def check_teammate_name(name: str) -> str:
    """Returns `name` if a teammate may have it."""
    if name.lower() in (LEAD, USER):
        raise ClawsError(f"'{name}' is reserved. Choose another name for the teammate.")
    return check_name(name, "teammate name")


def require_lead_or_user(actor: str, action: str) -> None:
    """Refuses `action` to everyone but the user, the lead and the runtime."""
    if role_of(actor) in (Role.TEAMMATE, Role.SUBAGENT):
        raise ClawsError(f"Only the lead or the user may {action}. Ask the lead with SendMessage.")
