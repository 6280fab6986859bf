"""Decides when to alert the user, and builds the terminal's notification sequence."""

import os
from collections.abc import Sequence

from claws_tui.config.names import USER
from claws_tui.state.agents import AgentState
from claws_tui.state.events import Event, EventKind
from claws_tui.text import one_line
from claws_tui.ui.model.snapshot import TeamSnapshot
from claws_tui.ui.style.formatters import title_of


def alerts(before: TeamSnapshot, after: TeamSnapshot, events: Sequence[Event]) -> list[str]:
    """Returns a phrase for each thing that is new in `after` and worth a bell."""
    found = []
    for agent in filter(after.needs_user, after.agents.values()):
        earlier = before.agents.get(agent.name)
        request = after.approval_of(agent.name)
        asked_before = before.approval_of(agent.name)
        another = request and asked_before and request.id != asked_before.id
        is_new = earlier is None or not before.needs_user(earlier) or another
        # A question is announced below, as a message.
        if is_new and agent.name not in after.questions:
            what = "has failed" if agent.state is AgentState.FAILED else "needs you"
            found.append(f"{title_of(after, agent.name)} {what}")
    known = {message.id for message in before.mail}
    senders = (message.sender for message in after.new_messages if before.complete and message.id not in known)
    found += [f"{title_of(after, name)} wrote to you" for name in dict.fromkeys(senders) if name in after.agents]
    for event in events:
        if event.kind == EventKind.TEAM_FINISHED:
            found.append(str(event.data.get("summary", event.text)))
        elif event.kind == EventKind.MERGE_HELD:
            found.append(f"{title_of(after, event.actor)} {event.text}")
        elif event.kind == EventKind.TEAM_PAUSED and event.actor != USER:
            found.append(event.text)
    return found


def notification(team: str, text: str) -> str:
    """Returns the escape sequence for a desktop notification. A terminal that has none ignores it."""
    body = one_line(f"{team}: {text}", 200).replace(";", ",")
    has_777 = "VTE_VERSION" in os.environ or os.environ.get("TERM", "").startswith(("rxvt", "foot"))
    sequence = f"\x1b]777;notify;claws;{body}\x07" if has_777 else f"\x1b]9;claws, {body}\x07"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in os.environ else sequence
