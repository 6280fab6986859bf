"""The errors that a person or a model is meant to read."""

import errno

from claws_tui import diagnostics


class ClawsError(Exception):
    """A refusal or a failure. Its message names the cause and the next step."""


class UsageError(ClawsError):
    """A command was called wrongly (exit status 2)."""


class CommandFailedError(ClawsError):
    """A failure whose message ends with a command's output. `summary` is the message without that output."""

    def __init__(self, summary: str, output: str) -> None:
        super().__init__(f"{summary}\n\n{output}")
        self.summary = summary


def is_bug(error: BaseException) -> bool:
    return not isinstance(error, ClawsError | OSError)


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def explain(error: BaseException) -> str:
    """Returns one line about `error`. Any but a `ClawsError` or an `OSError` is a bug, and is logged as one."""
    if isinstance(error, ClawsError):
        return str(error)
    if is_disk_full(error):
        return "The disk is full. Nothing already stored is lost; free some space and try again."
    if is_bug(error):
        path = diagnostics.log_bug(error)
        return f"This is a bug in claws ({type(error).__name__}: {error}). The traceback is in {path}"
    return describe(error)


def describe(error: BaseException) -> str:
    """Returns one line about an exception that is no bug of ours, such as one from another program's library."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
