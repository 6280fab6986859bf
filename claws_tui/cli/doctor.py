"""Commands that help with setting claws up."""

import os

from claws_tui.cli.invocation import Invocation
from claws_tui.cli.registry import arg, command, switch
from claws_tui.errors import ClawsError


@command(
    "doctor",
    "Check git, credentials, the sandbox, the settings and the state",
    switch("--fix", "repair what can be repaired without losing anything"),
)
def doctor(cli: Invocation) -> int:
    from claws_tui.console.commands import COMMANDS
    from claws_tui.team.doctor.examination import examine
    from claws_tui.team.doctor.findings import Severity
    from claws_tui.tools.registry import BUILT_IN

    if cli.args.fix and os.environ.get("THCLAWS_TEAM_AGENT"):
        raise ClawsError("`claws doctor --fix` changes the team, so an agent's shell may not run it. Ask the user to.")
    tools = [*(tool.name for tool in BUILT_IN), "WebSearch"]
    findings = examine(cli.team, fix=cli.args.fix, tools=tools, commands=COMMANDS)
    data = [{"check": f.area, "status": f.verdict, "message": f.text, "fixable": f.fix is not None} for f in findings]
    lines = [
        f"{f.verdict:8} {f.area}: {f.text}" + (" `claws doctor --fix` repairs this." if f.fix else "") for f in findings
    ]
    cli.report(data, "\n".join(lines))
    return int(any(finding.verdict is Severity.PROBLEM for finding in findings))


@command(
    "completion",
    "Print the script that completes commands in your shell",
    arg("shell", choices=["bash", "zsh", "fish"]),
)
def completion(cli: Invocation) -> None:
    import shtab

    from claws_tui.cli.main import build_parser

    print(shtab.complete(build_parser(), cli.args.shell))
