"""Records processes so that a reused pid is not mistaken for one of them, and ends recorded process groups."""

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
def _boot_id() -> str:
    if sys.platform == "linux":
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    import psutil

    return str(round(psutil.boot_time() / 10))


def start_time(pid: int) -> str | None:
    """Returns an opaque text made of the boot's id and the start time of `pid`, or None if it is gone or a zombie."""
    if sys.platform == "linux":
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            return None
        return None if fields[0] == b"Z" else f"{_boot_id()} {int(fields[19])}"
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else f"{_boot_id()} {process.create_time()}"
    except psutil.Error:
        return None


def record(path: Path, pid: int) -> None:
    """Writes `pid` and its start time to `path`."""
    atomic_io.write_atomic(path, f"{pid} {start_time(pid)}".encode(), durable=False)


def _read_record(path: Path) -> tuple[int, str] | None:
    try:
        pid, start = path.read_text().split(" ", 1)
        return (int(pid), start) if int(pid) > 1 else None
    except (OSError, ValueError):
        return None


def recorded_pid(path: Path) -> int | None:
    """Returns the pid recorded at `path`, if that very process is still running."""
    entry = _read_record(path)
    if entry is None:
        return None
    pid, start = entry
    return pid if start_time(pid) == start else None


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
    """Returns whether a command recorded in `folder` still runs. A zombie keeps its group, but does not count."""
    import psutil

    recorded = [int(name) for name in atomic_io.names_in(folder) if name.isdigit()]
    groups = {group for group in recorded if group_exists(group)}
    if not groups:
        return False
    for pid in psutil.pids():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) in groups and start_time(pid):
                return True
    return False


def end_group(group: int) -> None:
    """Ends a process group, and the descendants of its leader that have left it."""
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
    """Ends every command recorded in `folder`."""
    for name in filter(str.isdigit, atomic_io.names_in(folder)):
        if entry := _read_record(folder / name):
            group, start = entry
            current_start = start_time(group)
            # A pid is not given out again while a group of that number lives, so one that lost its leader is ours.
            lost_leader = current_start is None and start.startswith(_boot_id()) and group_exists(group)
            if current_start == start or lost_leader:
                end_group(group)
        (folder / name).unlink(missing_ok=True)


def end_marked(variable: str, value: str) -> None:
    """Ends the processes that were started with that variable, such as a server that has detached itself."""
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
    while time.monotonic() < deadline and any(map(start_time, pids)):
        time.sleep(0.005)
