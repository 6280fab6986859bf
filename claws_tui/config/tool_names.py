"""Tool names as they are written in tool lists and rules."""

from claws_tui.config.fields import fold


def same_tool(written: str, ours: str) -> bool:
    """Whether `written`, from a user's list or rule, names our tool `ours`."""
    return written == "*" or fold(written) == fold(ours)
