"""Records each part of the project that a Python process imported from outside the checkout being checked.

A copy of this file, called sitecustomize.py, is put on PYTHONPATH for a check. It runs in whatever Python the check
starts, so it keeps to the standard library and to syntax that old versions know. Each line of watched.txt, beside it,
holds the checkout, the project's top-level names, and the folders that hold the user's copy of the project.
"""

import atexit
import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder + os.sep)


def _other_code(checkout: str, names: str, *elsewhere: str) -> "dict[str, str]":
    watched = set(names.split())
    found = {}  # type: dict[str, str]
    for name, module in list(sys.modules.items()):
        top_name = name.partition(".")[0]
        path = getattr(module, "__file__", None) if top_name in watched else None
        if isinstance(path, str):
            path = os.path.realpath(path)
            if not _is_inside(path, checkout) and any(_is_inside(path, folder) for folder in elsewhere):
                found.setdefault(top_name, path)
    return found


def _record() -> None:
    try:
        with open(os.path.join(_FOLDER, "watched.txt"), encoding="utf-8", errors="surrogateescape") as file:
            projects = [line.rstrip("\n").split("\0") for line in file]
        lines = [name + " from " + path + "\n" for each in projects for name, path in _other_code(*each).items()]
        if lines:
            with open(os.path.join(_FOLDER, "seen.txt"), "a", encoding="utf-8", errors="replace") as file:
                file.writelines(lines)
    except OSError:
        # The check has ended and its folder is gone, or this process has dropped its rights.
        return


def _run_the_hidden_module() -> None:
    """Imports the sitecustomize that this one stands in front of, if there is one."""
    sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


if __name__ == "sitecustomize":
    atexit.register(_record)
    _run_the_hidden_module()
