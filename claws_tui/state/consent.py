"""What the user has consented to in a workspace: its trusted settings, and the approvals given for always.

Consent is kept outside the workspace, where neither a clone nor an agent can supply it.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from claws_tui import diagnostics
from claws_tui.config.parsers import user_folder
from claws_tui.state.atomic_io import dump, write_atomic

_TRUSTED = "trusted"


def path_of(workspace: Path, name: str) -> Path:
    """Returns the path of the workspace's consent file called `name`."""
    return user_folder() / "consent" / _digest(str(workspace))[:16] / f"{name}.json"


def read(path: Path) -> list[str]:
    """Returns the entries of a consent file. A missing or damaged file grants nothing."""
    try:
        entries = json.loads(path.read_bytes())
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        diagnostics.log_failure(f"read {path}", error)
        return []
    if not isinstance(entries, list):
        return []
    return [entry for entry in entries if isinstance(entry, str)]


def write(path: Path, entries: Iterable[str]) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    write_atomic(path, dump(sorted(set(entries))))


def untrusted(workspace: Path, lines: Iterable[str]) -> list[str]:
    """Returns those of `lines`, as `policy.trust` makes them, that the user has not trusted."""
    lines = list(lines)
    if not lines:
        return []
    trusted = read(path_of(workspace, _TRUSTED))
    return [line for line in lines if _digest(line) not in trusted]


def set_trusted(workspace: Path, lines: Iterable[str]) -> None:
    """Stores `lines` as all that is trusted in the workspace. Only digests are kept, since a line may hold a token."""
    write(path_of(workspace, _TRUSTED), map(_digest, lines))


def _digest(text: str) -> str:
    # Imported here to keep hashlib out of `claws status` where nothing needs trust.
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
