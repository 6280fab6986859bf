"""A descriptor that becomes readable when a process ends."""

import os
import sys

_SYS_PIDFD_OPEN = 434


def open_pidfd(pid: int) -> int | None:
    """Returns the descriptor, or None if the process is gone or the system has no such thing (before Linux 5.3)."""
    if sys.platform != "linux":
        return None
    if hasattr(os, "pidfd_open"):
        try:
            return os.pidfd_open(pid)
        except OSError:
            return None
    # Conda's builds of Python are made against older headers, and lack the call even where the kernel has it.
    import ctypes

    descriptor: int = ctypes.CDLL(None).syscall(_SYS_PIDFD_OPEN, pid, 0)
    return descriptor if descriptor >= 0 else None
