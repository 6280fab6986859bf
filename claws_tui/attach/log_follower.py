"""Printing one agent's log as it grows, with no screen of our own."""

import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from claws_tui.terminal.tail import Tail, Teletype

EARLIER_LINES = 200
# How often to look for what changes no file in the folder, such as a process having died.
_POLL_MS = 1000
_RETRY_SECONDS = 0.25


def wants_color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def changes(folder: Path, stop: threading.Event) -> Iterator[set[str]]:
    """Yields the names of the files in `folder` that changed. An empty set, as at first, means that any may have."""
    yield set()
    import watchfiles

    while not stop.is_set():
        try:
            inode = folder.stat().st_ino
            for found in watchfiles.watch(
                folder,
                watch_filter=None,
                debounce=100,
                step=40,
                stop_event=stop,
                rust_timeout=_POLL_MS,
                yield_on_timeout=True,
            ):
                yield {Path(path).name for _, path in found}
                if folder.stat().st_ino != inode:
                    break
        except (OSError, RuntimeError):
            # The agent has never run, or the user's inotify instances are used up.
            stop.wait(_RETRY_SECONDS)
            yield set()


def print_log(tail: Tail, stop: threading.Event | None = None) -> None:
    """Prints what `tail` has now and, with `stop`, all that follows until `stop` is set."""
    teletype = Teletype(wants_color())
    if stop:
        for _ in changes(tail.path.parent, stop):
            sys.stdout.writelines(map(teletype.finish, tail.finished()))
            sys.stdout.writelines(map(teletype.extend, tail.unfinished()[:1]))
            sys.stdout.flush()
    sys.stdout.writelines(map(teletype.finish, tail.rest()))
