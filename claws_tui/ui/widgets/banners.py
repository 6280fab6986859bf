"""The banners under the header, and what an empty pane says. Each tells the user what to do next."""

from collections.abc import Callable, Sequence

from textual.content import Content

from claws_tui.config.providers import Provider
from claws_tui.state import control_messages
from claws_tui.state.agents import AgentState
from claws_tui.state.inbox import NoticeKind
from claws_tui.state.roster import PauseCause, TeamState
from claws_tui.team.core.credentials import vendor_to_offer
from claws_tui.team.status.overview import AgentView, Problem, ProblemCode
from claws_tui.text import count, format_task_ids, listing, one_line
from claws_tui.ui.keys.actions import can_resume
from claws_tui.ui.model.operation import Operation
from claws_tui.ui.model.snapshot import TeamSnapshot
from claws_tui.ui.style.content import inline, joined
from claws_tui.ui.style.formatters import NEEDS_YOU, need_you, needs_in_words, title_of
from claws_tui.ui.style.theme import ACCENT, BAD, MUTED, WARN

Hint = Callable[[str, str], Content]
"""Takes an action's id and a label, and returns the label after the action's key."""

MOST_PROBLEMS = 3


def banners(
    snapshot: TeamSnapshot,
    problems: Sequence[str],
    operations: Sequence[Operation],
    away_summary: str | None,
    hint: Hint,
    width: int,
) -> Content:
    """Returns the banners' lines. `problems` are those that the workstation found in the settings."""
    overview = snapshot.overview
    lines = []

    def say(glyph: str, style: str, text: str, offer: Content | None = None) -> None:
        said = inline(f"{glyph} {text}", style)
        # A key and what it does stay on one line.
        fits = not offer or said.wrap(max(width, 10))[-1].cell_length + 2 + offer.cell_length <= width
        lines.append(joined(said, offer, gap="  " if fits else "\n  "))

    resume = hint("team.resume", "resume") if can_resume(snapshot) else None
    if overview.demo:
        say("▶", ACCENT, "Demo: the model is a script. The processes, tools and git are real.")
    if snapshot.lacks_key and snapshot.agents[snapshot.lead].since:
        text = f"No credentials: set {snapshot.lacks_key.key_variables[0]} and run claws again."
        say("△", WARN, text, hint("app.demo", "demo"))
    if overview.state is TeamState.PAUSED:
        by_hand = overview.pause_cause is PauseCause.BY_HAND
        say("‖", WARN, "Paused by hand." if by_hand else f"Paused: {overview.reason}.", resume)
    elif overview.state is TeamState.STOPPED and resume and not any(agent.lost for agent in overview.agents):
        say("■", MUTED, "The team is stopped. Its tasks and mail are kept.", resume)
    if snapshot.untrusted:
        waiting = count(len(snapshot.untrusted), "setting")
        say("△", WARN, f"Off until you trust this repository: {waiting}.", hint("team.trust", "review"))
    if snapshot.can_init and not snapshot.agents[snapshot.lead].since:
        kinds = " and ".join(snapshot.ecosystems)
        say("○", ACCENT, f"This looks like a {kinds} project.", hint("team.init", "try and save its check"))
    # Trust has its own line above, with the key in place of the command.
    everything = [each for each in overview.problems if each.code is not ProblemCode.UNTRUSTED]
    everything += [Problem(ProblemCode.SETTINGS_WARNING, text) for text in problems]
    for problem in everything[:MOST_PROBLEMS]:
        say("✗", BAD, problem.text, resume if problem.code is ProblemCode.PROCESSES_GONE else None)
    if more := len(everything[MOST_PROBLEMS:]):
        say("✗", BAD, f"And {count(more, 'more problem')}.")
    for operation in operations:
        say("◌", ACCENT, f"{operation.title}…", hint("team.progress", "show"))

    if new_messages := snapshot.news:
        shown = new_messages[-1]
        others = f" (and {len(new_messages) - 1} more)" if len(new_messages) > 1 else ""
        heading = f"From {title_of(snapshot, shown.sender)}{others}"
        offer = hint("view.inbox", "inbox")
        if shown.notice_kind is NoticeKind.FINISHED and not others:
            pull_request = inline("`claws pr` opens a pull request", MUTED) if overview.goal.has_own_branch else None
            offer = joined(hint("view.review", "review"), pull_request, gap="  ")
        say("✉", ACCENT, f"{heading}: {one_line(control_messages.in_words(shown), 140)}", offer)
    if away_summary and (needs := snapshot.needs):
        waiting = f"{need_you(len(needs))}: {listing(needs_in_words(snapshot, needs), 3)}."
        say(NEEDS_YOU, f"bold {WARN}", waiting, hint("pane.attention", "go"))
    if away_summary:
        say("↺", ACCENT, away_summary, hint("view.timeline", "timeline"))
    return Content("\n").join(lines)


def empty_pane(snapshot: TeamSnapshot, agent: AgentView, external: Sequence[str], hint: Hint) -> Content:
    """Returns what a pane says while its log is empty. `external` names the installed external agents."""
    if waiting := next((v for v in snapshot.tasks.values() if v.task.owner == agent.name and v.waiting_on), None):
        return inline(f"Starts #{waiting.task.id} after {format_task_ids(waiting.waiting_on)}.", MUTED)
    if not snapshot.own or agent.running or agent.state is AgentState.SPAWNING or agent.run:
        return inline("Nothing here yet.", MUTED)
    if agent.name != snapshot.lead:
        return _paragraphs([inline("Not started.", MUTED)], [hint("team.spawn", "spawn it")])
    demo = hint("app.demo", "watch the demo; it needs no key")
    if snapshot.lacks_key:
        return _without_credentials(snapshot.lacks_key, external, demo, hint)
    alone = snapshot.teams_undecided or snapshot.settings.team_enabled is False
    how = "" if alone else "The lead splits large work, and each teammate gets a pane."
    return _paragraphs(
        [inline("What do you want built?", "bold")],
        [inline(f"Type a goal below and press Enter. {how}", MUTED)],
        [
            hint("goal.branch", f"work on a new branch, not on {one_line(snapshot.branch or '', 30)}")
            if snapshot.offers_branch
            else None,
            hint("team.enable", "let the lead start a team") if snapshot.teams_undecided else None,
            hint("team.strict", "use the strict sandbox (recommended)") if snapshot.offers_strict else None,
            hint("app.help", "every key"),
            hint("app.palette", "every command"),
            None if snapshot.overview.exists else demo,
        ],
    )


def _without_credentials(provider: Provider, external: Sequence[str], demo: Content, hint: Hint) -> Content:
    vendor = "Anthropic" if provider.name == "anthropic" else provider.name
    others = [f"{' or '.join(external)}, on its own login"] if external else []
    if offer := vendor_to_offer():
        others.insert(0, f"{offer.model}, on your {offer.key_variable}")
    return _paragraphs(
        [inline(f"No {vendor} credentials were found", f"bold {WARN}")],
        ["Add them in your shell, then run claws again:", inline(f"export {provider.key_variables[0]}=...", "bold")],
        [demo, hint("team.outside_lead", f"lead with {', or '.join(others)}") if others else None],
    )


def _paragraphs(*paragraphs: list[Content | str | None]) -> Content:
    return joined(*(joined(*lines, gap="\n") for lines in paragraphs), gap="\n\n")
