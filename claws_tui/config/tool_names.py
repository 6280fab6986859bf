"""Tool names as they are written in tool lists and rules, by us and by other programs."""

from claws_tui.config.field_reader import normalize_key

MCP_PREFIX = "mcp__"

# Letter case, `_` and `-` never matter, so `team_status` and `read` need no entry.
OTHER_NAMES = {
    "Read": ("read_file",),
    "Write": ("write_file",),
    "Edit": ("MultiEdit", "edit_file", "apply_patch"),
    "Bash": ("exec", "shell", "run_command"),
    "SendMessage": ("sessions_send", "team_message"),
    "TeamControl": ("TeamDelete", "team_disband"),
    "TeamTaskCreate": ("TaskCreate",),
    "TeamTaskList": ("TaskList", "TaskGet"),
    "TeamTaskUpdate": ("TaskUpdate",),
    "SubmitPlan": ("ExitPlanMode",),
    "SubagentSpawn": ("Task", "Agent", "sessions_spawn"),
    "SubagentYield": ("sessions_yield",),
    "Subagents": ("sessions_list", "sessions_history", "agents_list"),
}
_OURS = {normalize_key(other): ours for ours, others in OTHER_NAMES.items() for other in others}


def same_tool(written: str, ours: str) -> bool:
    """Returns whether `written`, from a list or rule, names our tool `ours`. An MCP server's name covers its tools."""
    if written == "*":
        return True
    if ours.startswith(MCP_PREFIX):
        written = written.strip().lower()
        ours = ours.lower()
        if written.endswith("*"):
            return ours.startswith(written[:-1])
        return written == ours or (written.startswith(MCP_PREFIX) and ours.startswith(f"{written}__"))
    return normalize_key(written) == normalize_key(ours) or _OURS.get(normalize_key(written)) == ours
