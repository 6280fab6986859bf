"""The `claws task` commands."""

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import arg, command, switch
from claws_tui.config.names import USER

_ID = arg("id", metavar="ID")
_DESCRIPTION = arg("--description", metavar="TEXT", help="all that its claimant needs to know; - reads standard input")
_BLOCKED_BY = arg("--blocked-by", action="append", metavar="ID", help="a task that must be completed first; repeatable")


def _ids(written: list[str] | None) -> list[str] | None:
    return None if written is None else [each for group in written for each in group.split(",") if each.strip()]


def _show(cli: Invocation, task_id: str, text: str | None = None) -> None:
    from claws_tui.team.tasks import task_queue

    view = task_queue.view_of(cli.team, task_queue.find_task(cli.team, task_id))
    cli.report(view.to_json(), text or str(view))


@command(
    "task add",
    "Add a task, and print its id",
    arg("subject", metavar="SUBJECT"),
    _DESCRIPTION,
    arg("--owner", metavar="NAME", help="reserve it for this teammate"),
    _BLOCKED_BY,
    instead="use the TeamTaskCreate tool",
)
def add(cli: Invocation) -> None:
    args = cli.args
    task_id = cli.view.add_task(args.subject, cli.text(args.description or ""), args.owner, _ids(args.blocked_by) or ())
    cli.report({"id": task_id}, task_id)


@command("task list", "List the tasks", arg("--status", choices=["pending", "in_progress", "completed"]))
def list_tasks(cli: Invocation) -> None:
    views = [view for view in cli.view.tasks() if cli.args.status in (None, view.task.status)]
    cli.report([view.to_json() for view in views], "\n".join(map(str, views)) or "No tasks.")


@command(
    "task claim",
    "Claim a task for an agent",
    _ID,
    arg("--as", dest="actor", required=True, metavar="NAME"),
    instead="use the TeamTaskClaim tool",
)
def claim(cli: Invocation) -> None:
    from claws_tui.team.core import supervision
    from claws_tui.team.tasks import claiming

    task = claiming.claim(cli.team, cli.args.actor, cli.args.id)
    supervision.wake_or_start(cli.team, str(task.owner))
    _show(cli, task.id)


@command(
    "task complete",
    "Complete a task",
    _ID,
    arg("--as", dest="actor", default=USER, metavar="NAME", help="its claimant, or user (the default)"),
    arg("--summary", metavar="TEXT"),
    instead="use the TeamTaskComplete tool",
)
def complete(cli: Invocation) -> None:
    from claws_tui.cli.progress import terminal_progress
    from claws_tui.team.workflows import completion

    done = completion.complete(cli.team, cli.args.actor, cli.args.id, cli.args.summary, terminal_progress(cli))
    _show(cli, done.task.id, str(done))


@command(
    "task update",
    "Edit, reassign, release or delete a task",
    _ID,
    arg("--subject", metavar="TEXT"),
    _DESCRIPTION,
    arg("--owner", metavar="NAME", help="give it to this teammate; '' drops the reservation"),
    _BLOCKED_BY,
    switch("--release", "take it from its claimant and put it back in the queue"),
    switch("--delete", "remove it"),
    instead="use the TeamTaskUpdate tool",
)
def update(cli: Invocation) -> None:
    from claws_tui.team.tasks import task_queue

    args = cli.args
    if args.delete:
        task = task_queue.delete(cli.team, USER, args.id)
        cli.done(f"Deleted task #{task.id}.", id=task.id)
        return
    description = args.description and cli.text(args.description)
    changes = {"subject": args.subject, "description": description, "owner": args.owner, "release": args.release}
    task = task_queue.update(cli.team, USER, args.id, **changes, blocked_by=_ids(args.blocked_by))
    _show(cli, task.id)
