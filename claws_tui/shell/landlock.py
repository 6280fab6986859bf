"""Run a command that may write only under some paths: `landlock.py PATH... -- COMMAND...`.

It is a script with no imports of ours, since a process can confine only itself and an agent has threads.
"""

import ctypes
import os
import signal
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
# Before version 2 no file could be moved between folders, which git does all the time.
LEAST_VERSION = 2


def _call(function: str, *arguments: int | bytes | None) -> int:
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    if (result := int(getattr(ctypes.CDLL(None, use_errno=True), function)(*widened))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def version() -> int:
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def confine(writable: list[str]) -> None:
    on_files = _WRITE_FILE | (_TRUNCATE if version() >= 3 else 0)
    on_folders = on_files | _REMOVE_AND_MAKE | _REFER
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("=Q", on_folders), 8, 0)
    for path in filter(os.path.exists, writable):
        descriptor = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, descriptor)
        _call("syscall", _ADD_RULE, ruleset, 1, rule, 0)
        os.close(descriptor)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


if __name__ == "__main__":
    split = sys.argv.index("--")
    confine(sys.argv[1:split])
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(sys.argv[split + 1], sys.argv[split + 1 :])
