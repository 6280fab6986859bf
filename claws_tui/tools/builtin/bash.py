"""The Bash tool."""

from pydantic import Field

from claws_tui.shell.runner import ExitReason, Finished, Job
from claws_tui.team.checkouts import edit_tracking
from claws_tui.team.core.settings import settings_for
from claws_tui.team.execution import commands
from claws_tui.text import one_line, plain
from claws_tui.tools.base import Access, Call, Result, Tool
from claws_tui.tools.inputs import ToolInput, WholeNumber

DEFAULT_TIMEOUT_MS = 120_000
MAX_TIMEOUT_MS = 3_600_000
_SANDBOX_HINT = (
    "If the sandbox stopped this: commands may write only in the workspace (not in .thclaws, git's config or others' "
    "worktrees), under $TMPDIR and in package caches. The user can add places with bash.sandbox_write_paths."
)


class BashInput(ToolInput):
    command: str
    timeout: WholeNumber = Field(default=0, description="Milliseconds; 120000 unless set")
    run_in_background: bool = False


def bash(call: Call, arguments: BashInput) -> Result:
    command = arguments.command
    background = arguments.run_in_background
    timeout = min(arguments.timeout or (0 if background else DEFAULT_TIMEOUT_MS), MAX_TIMEOUT_MS) / 1000
    edit_tracking.before_tool(call.team, call.actor, None, command)
    is_strict = call.sandbox_options.confined and settings_for(call.team).is_strict
    push = None
    if is_strict:
        from claws_tui.tools.builtin import strict_bash

        push = strict_bash.as_push(call, command, timeout or None)
    if push:
        job, output_file = Job(push), push.output_file
    else:
        job, output_file = commands.start(
            call.team, call.actor, command, call.cwd, timeout=timeout or None, sandbox_options=call.sandbox_options
        )
    if background:

        def ended(finished: Finished) -> None:
            commands.propagate_classification(call.team, call.actor)
            call.callbacks.show_notice(f"The background job `{one_line(command, 60)}` ended: {finished.verdict}.")

        job.detach(ended)
        # In the strict sandbox, processes have other numbers.
        which = "(`ps` shows its process)" if is_strict else f"as job {job.pid}"
        return Result(f"Started in the background {which}. Its output goes to {output_file}.")
    finished = (
        strict_bash.follow(call, command, job) if is_strict else job.wait(call.cancel, call.callbacks.show_output)
    )
    commands.propagate_classification(call.team, call.actor)
    edit_tracking.after_tool(call.team, call.actor, None, command)
    # Color codes mean nothing to a model. The pane has had them already.
    output = plain(finished.output)
    if finished.ok:
        return Result(output or "(no output)")
    verdict = f"The command {finished.verdict}" if finished.exit_reason is not ExitReason.EXITED else finished.verdict
    if finished.exit_reason is ExitReason.TIMED_OUT:
        verdict += f" after {timeout:g} s. Give it a longer timeout, or set run_in_background"
    elif commands.looks_blocked(call.team, call.sandbox_options, finished.output):
        verdict += f". {_SANDBOX_HINT}"
    return Result(f"{output.rstrip()}\n[{verdict}]".lstrip(), is_error=True, summary=f"[{verdict}]")


TOOLS = (
    Tool(
        "Bash",
        "Run a bash command in your working folder. Each call is a new shell with no stdin, so cd and variables do "
        "not carry over. Run servers in the background, on the port in $CLAWS_PORT. Scratch files go under $TMPDIR: "
        "/tmp itself is read-only.",
        BashInput,
        bash,
        Access.COMMAND,
        headline=("command",),
    ),
)
