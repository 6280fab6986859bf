"""Commands that start a goal, and show past ones."""

import os
import sys

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import ASK_THE_USER, BRANCH, arg, command, switch
from claws_tui.text import format_task_ids, table

_GOAL_ID = arg("id", nargs="?", metavar="ID", help="a goal, from `claws history`")


@command(
    "new",
    "End the last goal, save its unmerged work, and start fresh",
    arg("goal", nargs="?", metavar="GOAL", help="starts the lead on it; - reads standard input"),
    BRANCH,
    instead=ASK_THE_USER,
)
def new(cli: Invocation) -> None:
    from claws_tui.team.workflows.new_goal import new_goal

    text = None if cli.args.goal is None else cli.text(cli.args.goal)
    started = new_goal(cli.team, text, cli.options, cli.args.branch)
    goal = started.goal
    ended = started.ended and started.ended.id
    cli.done(str(started), id=goal.id, target=goal.target, base=goal.base, ended=ended, saved=list(started.saved))


@command("history", "List the goals, or show one's report", _GOAL_ID)
def show_history(cli: Invocation) -> None:
    from claws_tui.team.status import history

    if cli.args.id is None:
        goals = history.list_goals(cli.team)
        text = "\n".join(table([history.row(goal) for goal in goals]))
        cli.report([history.to_json(goal) for goal in goals], text or "There has been no goal here yet.")
        return
    goal = history.find(cli.team, cli.args.id)
    logs = {name: str(path) for name, path in history.logs(cli.team, goal).items()}
    paragraphs = [history.report(goal)]
    if logs:
        paragraphs.append("\n".join(["Logs", *(f"  {line}" for line in table([list(each) for each in logs.items()]))]))
    cli.report(history.to_json(goal) | {"logs": logs}, "\n\n".join(paragraphs))


@command("diff", "Print a goal's whole change; the latest goal's unless given", _GOAL_ID)
def diff(cli: Invocation) -> None:
    from claws_tui.team.status import history

    goal = history.find(cli.team, cli.args.id)
    patch = history.patch(cli.team, goal)
    if cli.given("json") or sys.stdout.isatty():
        data = {"id": goal.id, "base": goal.base, "head": goal.head, "diff": patch}
        cli.report(data, patch.removesuffix("\n") or f"Goal {goal.id} has changed nothing.")
    else:
        # A pipe or a file gets every byte, so that the patch applies.
        sys.stdout.buffer.write(os.fsencode(patch))
    if unmerged := [task.id for task in goal.tasks if task.merged is False]:
        print(f"Not merged, and so not shown: the work of {format_task_ids(unmerged)}.", file=sys.stderr)


@command(
    "pr",
    "Push a goal's branch, and open or update its pull request; the latest goal's unless given",
    _GOAL_ID,
    switch("--dry-run", "only show the title and description"),
    instead=ASK_THE_USER,
)
def pr(cli: Invocation) -> None:
    from claws_tui.team.workflows import pull_request

    draft = pull_request.draft(cli.team, cli.args.id)
    cli.say(f"{draft}\n")
    act = pull_request.preview if cli.args.dry_run else pull_request.publish
    outcome = act(cli.team, draft)
    cli.done(outcome.message, **draft.to_json(), action=outcome.action.value, url=outcome.url)
