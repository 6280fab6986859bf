"""A short wait for another process to do its part."""

import threading
import time
from collections.abc import Callable


def wait_until(condition: Callable[[], object], seconds: float, cancel: threading.Event | None = None) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.002
    while not condition():
        if time.monotonic() >= deadline or (cancel is not None and cancel.is_set()):
            return False
        time.sleep(pause)
        pause = min(pause * 1.3, 0.05)
    return True
