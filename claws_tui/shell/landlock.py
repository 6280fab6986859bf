"""Runs a command that may write only under some paths: `landlock.py PATH... -- COMMAND...`.

It is a script with no imports of ours, since a process can confine only itself and an agent has threads.
"""

import ctypes
import os
import signal
import struct
import sys

# System call numbers.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
# An option of prctl(2).
_NO_NEW_PRIVILEGES = 38
# Access rights, from linux/landlock.h.
_WRITE_FILE = 1 << 1
_REMOVE_AND_MAKE = 0b1_1111_1111 << 4
_REFER = 1 << 13
_TRUNCATE = 1 << 14
# Before version 2 no file could be moved between folders, which git does all the time.
LEAST_VERSION = 2


def _call_libc(function: str, *arguments: int | bytes | None) -> int:
    """Calls a function of the C library, and raises OSError if it fails."""
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    libc = ctypes.CDLL(None, use_errno=True)
    result = int(getattr(libc, function)(*widened))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def version() -> int:
    """Returns the kernel's Landlock version, or 0 if it has none."""
    try:
        return _call_libc("syscall", _CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def confine(writable: list[str]) -> None:
    """Forbids this process and its descendants to write anywhere but under the paths in `writable`."""
    file_rights = _WRITE_FILE | (_TRUNCATE if version() >= 3 else 0)
    folder_rights = file_rights | _REMOVE_AND_MAKE | _REFER
    ruleset = _call_libc("syscall", _CREATE_RULESET, struct.pack("=Q", folder_rights), 8, 0)
    for path in filter(os.path.exists, writable):
        descriptor = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", folder_rights if os.path.isdir(path) else file_rights, descriptor)
        _call_libc("syscall", _ADD_RULE, ruleset, 1, rule, 0)
        os.close(descriptor)
    _call_libc("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call_libc("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


if __name__ == "__main__":
    split = sys.argv.index("--")
    confine(sys.argv[1:split])
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(sys.argv[split + 1], sys.argv[split + 1 :])
