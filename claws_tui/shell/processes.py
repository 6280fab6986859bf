"""Telling one process from a later one with the same pid, and ending process groups that we recorded."""

import contextlib
import functools
import os
import signal
import sys
import time
from pathlib import Path

from claws_tui.state import atomic_io

# How long a process gets to tidy up before it is killed.
GRACE_SECONDS = 0.3


@functools.cache
def _boot() -> str:
    if sys.platform == "linux":
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    import psutil

    return str(round(psutil.boot_time() / 10))


def start_of(pid: int) -> str | None:
    """When `pid` started, as an opaque mark that also names this boot. None if it is gone or a zombie."""
    if sys.platform == "linux":
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            return None
        return None if fields[0] == b"Z" else f"{_boot()} {int(fields[19])}"
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else f"{_boot()} {process.create_time()}"
    except psutil.Error:
        return None


def record(path: Path, pid: int) -> None:
    atomic_io.write_atomic(path, f"{pid} {start_of(pid)}".encode(), durable=False)


def _recorded(path: Path) -> tuple[int, str] | None:
    try:
        pid, start = path.read_text().split(" ", 1)
        return (int(pid), start) if int(pid) > 1 else None
    except (OSError, ValueError):
        return None


def recorded_pid(path: Path) -> int | None:
    """The pid recorded at `path`, if that very process is still running."""
    entry = _recorded(path)
    return entry[0] if entry and start_of(entry[0]) == entry[1] else None


def signal_recorded(path: Path, number: int) -> None:
    if pid := recorded_pid(path):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def group_exists(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def has_live_group(folder: Path) -> bool:
    """Whether any command recorded in `folder` still runs. A zombie that nobody reaps keeps its group, but is dead."""
    import psutil

    groups = set(filter(group_exists, map(int, filter(str.isdigit, atomic_io.names_in(folder)))))
    for pid in psutil.pids() if groups else ():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) in groups and start_of(pid):
                return True
    return False


def end_group(group: int) -> None:
    """End a process group, and the descendants of its leader that have left it."""
    import psutil

    try:
        descendants = psutil.Process(group).children(recursive=True)
    except psutil.Error:
        descendants = []
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        _wait_for_end([group, *(each.pid for each in descendants)])


def end_recorded_groups(folder: Path) -> None:
    """End every command recorded in `folder`."""
    for name in filter(str.isdigit, atomic_io.names_in(folder)):
        if entry := _recorded(folder / name):
            group, start = entry
            now = start_of(group)
            # A pid is not given out again while a group of that number lives, so one that lost its leader is ours.
            if now == start or (now is None and start.startswith(_boot()) and group_exists(group)):
                end_group(group)
        (folder / name).unlink(missing_ok=True)


def end_marked(variable: str, value: str) -> None:
    """End the processes that were started with that variable, such as a server that has detached itself."""
    import psutil

    marked = [each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get(variable) == value]
    marked = [each for each in marked if each.pid != os.getpid()]
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in marked:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        _wait_for_end([each.pid for each in marked])


def _wait_for_end(pids: list[int]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline and any(map(start_of, pids)):
        time.sleep(0.005)
