"""Commands that show teams."""

import time
from collections.abc import Sequence

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import command
from claws_tui.config.choices import Level
from claws_tui.text import count, money, one_line, tokens


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


@command("status", "Show who is doing what, and what it has cost")
def status(cli: Invocation) -> None:
    team, now = cli.view.overview(), time.time()
    everyone = (*team.agents, *(agent for agent in team.subagents if agent.run and agent.run.live))
    rows = [
        [
            f"↳ {agent.run.title}" if agent.run else one_line(agent.name),
            agent.state.value,
            f"#{one_line(agent.current_task)}" if agent.current_task else "",
            agent.taint.value if team.taint is not Level.PUBLIC else "",
            money(agent.usage.cost_usd),
            "; ".join(filter(None, [agent.doing(now), *agent.warnings])),
        ]
        for agent in everyone
    ]
    used, total = team.usage, team.pending + team.in_progress + team.completed
    state = f"{team.state} ({team.reason})" if team.reason else team.state
    lines = [
        f"{one_line(team.name)}: {state}" + ("" if team.exists else ", with no team yet"),
        *(f"  {line}" for line in table(rows)),
        f"Tasks: {team.completed} of {total} completed, {team.in_progress} in progress" if total else "",
        f"Spent: {team.spending} ({tokens(used.input_tokens)} in, {tokens(used.output_tokens)} out, "
        f"{tokens(used.cache_read_tokens)} read from the cache, {tokens(used.cache_write_tokens)} written to it)",
        *(f"! {problem}" for problem in team.problems),
    ]
    cli.report(team.to_json(), "\n".join(filter(None, lines)))


@command("teams", "List the teams in this workspace")
def teams(cli: Invocation) -> None:
    from claws_tui.state.folder import find_workspace, teams_in
    from claws_tui.team.overview import overview

    entries, rows = [], []
    for folder in teams_in(find_workspace(cli.start)):
        team, flag = overview(folder), f"--team {folder.key}" if folder.key else ""
        members = [agent.name for agent in team.agents[1:]]
        entry = {"name": team.name, "source": "claws", "team": folder.key, "status": team.state, "members": members}
        entries.append(entry | {"path": str(folder.path), "cost_usd": team.usage.cost_usd})
        rows.append([one_line(team.name), team.state.value, count(len(members), "teammate"), team.spending, flag])
    cli.report(entries, "\n".join(table(rows)) or "There are no teams here. Start one with `claws` or `claws create`.")
