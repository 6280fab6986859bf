"""A short wait for another process to do its part."""

import threading
import time
from collections.abc import Callable


def wait_until(condition: Callable[[], object], seconds: float, cancel: threading.Event | None = None) -> bool:
    """Polls `condition` for up to `seconds`, or until `cancel` is set. Returns whether it came true."""
    deadline = time.monotonic() + seconds
    pause = 0.002
    while not condition():
        if time.monotonic() >= deadline or (cancel is not None and cancel.is_set()):
            return False
        time.sleep(pause)
        pause = min(pause * 1.3, 0.05)
    return True
