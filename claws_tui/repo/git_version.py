"""Which git is installed, and refusing one that is too old."""

import functools
import os
import re

from claws_tui.errors import ClawsError

# As in Ubuntu 22.04. It is the first with `add --sparse`, and the first whose default merge strategy is ort.
MINIMUM = (2, 34)


def installed() -> tuple[int, int] | None:
    """Returns the major and minor version of the git on PATH, or None if there is no git that runs."""
    return _ask_git(os.environ.get("PATH"))


@functools.cache
def _ask_git(search_path: str | None) -> tuple[int, int] | None:
    """Runs `git --version` without GitPython, which is slow to import. `search_path` is only the cache's key."""
    import subprocess  # Kept out of `claws status`.

    try:
        output = subprocess.run(["git", "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    except (FileNotFoundError, PermissionError):
        return None
    found = re.search(rb"(\d+)\.(\d+)", output)
    return (int(found[1]), int(found[2])) if found else None


def refuse_if_too_old() -> None:
    """Raises if git is too old to merge the team's work. With no git at all, agents can still share one folder."""
    version = installed()
    if version is not None and version < MINIMUM:
        raise ClawsError(
            f"git {version[0]}.{version[1]} is too old: claws needs {MINIMUM[0]}.{MINIMUM[1]} or later to merge work. "
            "Install a newer git, and put it first on PATH."
        )
