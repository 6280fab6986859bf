"""Commands that interrupt, hold, resume and end."""

from typing import TYPE_CHECKING

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import ASK_THE_USER, arg, command, switch
from claws_tui.config.names import USER

if TYPE_CHECKING:
    from claws_tui.team.lifecycle.stopping import ShutdownAnswer

_TEAM_CONTROL = "use the TeamControl tool, if you are the lead"


def _answers(answers: "list[ShutdownAnswer]") -> list[dict[str, object]]:
    return [
        {"name": each.name, "answer": each.reply, "reason": each.reason, "stopped": each.stopped} for each in answers
    ]


@command("interrupt", "End an agent's turn", arg("name", metavar="NAME"), instead=_TEAM_CONTROL)
def interrupt(cli: Invocation) -> None:
    from claws_tui.team.lifecycle import stopping

    cli.done(stopping.interrupt(cli.team, USER, cli.args.name))


@command("compact", "Have an agent summarise its conversation", arg("name", metavar="NAME"), instead=ASK_THE_USER)
def compact(cli: Invocation) -> None:
    from claws_tui.team.lifecycle import conversation_control

    cli.done(conversation_control.compact(cli.team, cli.args.name))


@command("pause", "Hold everyone before their next request or tool call", instead=ASK_THE_USER)
def pause(cli: Invocation) -> None:
    from claws_tui.team.lifecycle import pausing

    changed = pausing.pause(cli.team, USER)
    cli.done(f"The team is {'paused' if changed else 'paused already'}. `claws resume` lets it go on.")


@command("resume", "Bring everyone back, after a pause, a stop, a failure or a reboot", instead=ASK_THE_USER)
def resume(cli: Invocation) -> int:
    from claws_tui.team.lifecycle import pausing

    started, errors = pausing.resume(cli.team, USER, cli.options)
    cli.done("Resumed the team." + (f" Started again: {', '.join(started)}." if started else ""), started=started)
    for error in errors:
        cli.warn(error)
    return int(bool(errors))


@command(
    "stop",
    "Ask agents, or the whole team, to shut down",
    arg("names", nargs="*", metavar="NAME"),
    switch("--wait", "wait for those that decline to finish, and ask again"),
    switch("--force", "stop those that decline, and end their commands"),
    instead=_TEAM_CONTROL,
)
def stop(cli: Invocation) -> int:
    from claws_tui.team.lifecycle import stopping

    retry_seconds = float("inf") if cli.args.wait and not cli.args.force else 0
    answers = stopping.shut_down(
        cli.team,
        USER,
        cli.args.names,
        retry_seconds=retry_seconds,
        force=cli.args.force,
        on_answer=lambda each: cli.say(str(each)),
    )
    cli.report(_answers(answers), None if answers else "Nobody is running.")
    if all(answer.stopped for answer in answers):
        return 0
    cli.warn("Those that declined keep running. Use --wait to let them finish, or --force.")
    return 1


@command("disband", "End the team, by force if need be", arg("--reason", metavar="TEXT"), instead=_TEAM_CONTROL)
def disband(cli: Invocation) -> None:
    from claws_tui.team.lifecycle import disbanding

    answers = disbanding.disband(cli.team, USER, cli.args.reason, lambda each: cli.say(str(each)))
    cli.report(_answers(answers), "The team is disbanded. No branch or worktree was removed.")


@command("delete", "Remove a stopped team's state; its branches stay", instead=_TEAM_CONTROL)
def delete(cli: Invocation) -> None:
    from claws_tui.team.lifecycle import disbanding

    cli.done(disbanding.delete(cli.team, USER))


@command(
    "remove",
    "Stop a teammate and take it off the roster; its branch and worktree stay",
    arg("name", metavar="NAME"),
    instead=ASK_THE_USER,
)
def remove(cli: Invocation) -> None:
    from claws_tui.team.lifecycle import removal

    cli.done(removal.remove(cli.team, USER, cli.args.name), name=cli.args.name)
