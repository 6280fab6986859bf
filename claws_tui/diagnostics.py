"""Each process's diagnostic log: the bugs that it met, and the failures that it carried on after.

The file is made at the first record, and `logging` is imported then, so a run with nothing to report pays nothing.
"""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import logging

_process_name = "claws"


def name_process(name: str) -> None:
    """Sets the word that tells this process's log file from the others, such as an agent's name."""
    global _process_name
    _process_name = name


def log_folder() -> Path:
    """Returns the folder of all logs. It is outside the workspace, which may be full, read-only or deleted."""
    state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state_home, "claws", "logs")


def log_bug(error: BaseException) -> Path:
    """Logs an unexpected exception with its traceback, and returns the log's path."""
    path, logger = _log()
    logger.error("Unexpected exception", exc_info=error)
    return path


def log_failure(action: str, error: BaseException) -> None:
    """Logs that `action`, such as "write the timeline", failed for a foreseen reason."""
    _, logger = _log()
    logger.warning("Could not %s: %s: %s", action, type(error).__name__, error)


@contextlib.contextmanager
def log_and_continue(action: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Works like `contextlib.suppress`, and logs what it suppresses. For failures that cost something."""
    try:
        yield
    except kinds as error:
        log_failure(action, error)


def _log() -> "tuple[Path, logging.Logger]":
    return _open_log(log_folder(), _process_name, os.getpid())


@functools.cache
def _open_log(folder: Path, name: str, pid: int) -> "tuple[Path, logging.Logger]":
    """The pid is part of the cache's key, so a forked agent does not write to its supervisor's file."""
    from claws_tui.log_file import open_logger

    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{pid}.log"
    return path, open_logger(path)
