"""TeamMerge."""

from claws_tui.team import merging
from claws_tui.text import plain
from claws_tui.tools.schema import flag, inputs, many, text
from claws_tui.tools.tool import LEAD_ONLY, Access, Call, Input, Result, Tool


def merge(call: Call, arguments: Input) -> Result:
    report = merging.merge(call.team, call.actor, **arguments, watch=call.watch)
    if not (is_error := not report.ok and not report.dry_run):
        lines = (f"{branch.branch}: {branch.headline}\n" for branch in report.branches)
        call.host.show_output(plain("".join(lines)).encode())
    return Result(str(report), is_error=is_error)


TOOLS = (
    Tool(
        "TeamMerge",
        "Merge teammates' branches, one at a time. A branch that conflicts or fails the check goes back to its "
        "author and the others still merge.",
        inputs(
            into=text("The target branch; the one checked out unless set"),
            only=many(text(), "Names of teammates; all unless set"),
            dry_run=flag("Report commits and conflicts, and change nothing"),
            cleanup=flag("Then stop each merged teammate, and remove its worktree and branch"),
            keep_conflicts=flag("Leave a conflicted merge in progress, for you to resolve and commit"),
        ),
        merge,
        Access.TEAM,
        LEAD_ONLY,
        headline=("only", "into", "dry_run", "cleanup"),
    ),
)
