"""What happened while the user was away."""

import contextlib
import time
from collections import Counter

from claws_tui.state.events import Event
from claws_tui.state.folder import TeamFolder
from claws_tui.state.last_seen import Seen, seen_file
from claws_tui.team.view import TeamView
from claws_tui.text import count, duration, listing, money
from claws_tui.ui.describe import title_of
from claws_tui.ui.picture import TeamSnapshot

_COUNTED = {
    "task.completed": ("task", "completed"),
    "task.created": ("task", "added"),
    "agent.spawned": ("teammate", "spawned"),
    "subagent.finished": ("sub-agent", "finished"),
    "state.damaged": ("damaged file", "set aside"),
}
_NAMED = {"agent.failed": "failed", "agent.crashed": "crashed", "agent.blocked": "got stuck"}
_TEAM = {
    "team.finished": "the team came to rest",
    "team.paused": "the team was paused",
    "team.resumed": "the team was resumed",
    "team.stopped": "the team was shut down",
}


def seen_now(snapshot: TeamSnapshot) -> Seen:
    return Seen(time.time(), snapshot.overview.usage.priced_usd)


def record_seen(team: TeamFolder | None, snapshot: TeamSnapshot) -> None:
    # Looking at a workspace that has no team must leave nothing behind in it.
    if team and team.is_prepared():
        with contextlib.suppress(OSError):
            seen_file(team).write(seen_now(snapshot))


def summarize(view: TeamView, snapshot: TeamSnapshot, seen: Seen) -> str | None:
    events = view.events(100_000, seen.at)
    kinds = Counter(event.kind for event in events)
    parts = [f"{names} {verb}" for kind, verb in _NAMED.items() if (names := _actors(snapshot, events, kind))]
    parts += [f"{count(kinds[kind], noun)} {verb}" for kind, (noun, verb) in _COUNTED.items() if kinds[kind]]
    if merges := sum(number for kind, number in kinds.items() if kind.endswith(".merged")):
        parts.append(count(merges, "merge"))
    if (spent := snapshot.overview.usage.priced_usd - seen.spent_usd) >= 0.005:
        parts.append(f"{money(spent)} spent")
    parts += [_TEAM[event.kind] for event in events if event.kind in _TEAM][-1:]
    return f"While you were away ({duration(time.time() - seen.at)}): {', '.join(parts)}." if parts else None


def _actors(snapshot: TeamSnapshot, events: list[Event], kind: str) -> str:
    return listing(dict.fromkeys(title_of(snapshot, event.actor) for event in events if event.kind == kind), 3)
