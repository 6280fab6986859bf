"""The errors that a person or a model is meant to read."""

import errno


class ClawsError(Exception):
    """A refusal or a failure. Its message names the cause and the next step."""


class UsageError(ClawsError):
    """A command was called wrongly (exit status 2)."""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def explain(error: BaseException) -> str:
    """One line on any exception, for places that must not show a traceback."""
    if isinstance(error, ClawsError):
        return str(error)
    if is_disk_full(error):
        return "The disk is full. Nothing already stored is lost; free some space and try again."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
