"""The Bash tool."""

from claws_tui.errors import ClawsError
from claws_tui.shell.runner import Ending
from claws_tui.team import commands, edits
from claws_tui.text import one_line
from claws_tui.tools.schema import flag, inputs, number, text
from claws_tui.tools.tool import Access, Call, Input, Result, Tool

DEFAULT_TIMEOUT_MS = 120_000
MAX_TIMEOUT_MS = 3_600_000
# Linux passes no single argument that is longer than 128 KiB.
MAX_COMMAND_BYTES = 120_000


def bash(call: Call, arguments: Input) -> Result:
    command, background = arguments["command"], arguments.get("run_in_background")
    if not command.strip() or "\0" in command or len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise ClawsError("The command is empty, holds a NUL, or is over 120 KB. Put long content in a file with Write.")
    timeout = min(arguments.get("timeout") or (0 if background else DEFAULT_TIMEOUT_MS), MAX_TIMEOUT_MS) / 1000
    edits.before_tool(call.team, call.actor, None)
    job, output_file = commands.start(call.team, call.actor, command, call.cwd, timeout=timeout or None)
    if background:
        job.detach(
            lambda end: call.host.show_notice(f"The background job `{one_line(command, 60)}` ended: {end.verdict}.")
        )
        return Result(f"Started in the background as job {job.pid}. Its output goes to {output_file}.")
    finished = job.wait(call.cancel, call.host.show_output)
    edits.after_tool(call.team, call.actor, None)
    if finished.ok:
        return Result(finished.output or "(no output)")
    verdict = f"The command {finished.verdict}" if finished.ending is not Ending.EXITED else finished.verdict
    if finished.ending is Ending.TIMED_OUT:
        verdict += f" after {timeout:g} s. Give it a longer timeout, or set run_in_background"
    return Result(f"{finished.output.rstrip()}\n[{verdict}]".lstrip(), is_error=True)


TOOLS = (
    Tool(
        "Bash",
        "Run a bash command in your working folder. Each call is a new shell with no stdin, so cd and variables do "
        "not carry over. Long output is cut to its head and tail, and kept whole in a file. Run servers in the "
        "background, on the port in $CLAWS_PORT.",
        inputs(
            "command",
            command=text(),
            timeout=number("Milliseconds; 120000 unless set"),
            run_in_background=flag("Return at once; read its output from the file named in the result"),
        ),
        bash,
        Access.COMMAND,
        headline=("command",),
    ),
)
