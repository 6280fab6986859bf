"""What a merge did, or would do."""

from dataclasses import dataclass

from claws_tui.state import serialization
from claws_tui.state.atomic_io import Json
from claws_tui.state.merge_results import BranchResult


@dataclass(frozen=True)
class MergeReport:
    """`str()` of it is the report in words."""

    into: str
    dry_run: bool
    branches: tuple[BranchResult, ...]
    # The ref from which `undo` would take it back.
    saved: str | None = None

    @property
    def ok(self) -> bool:
        return all(branch.ok for branch in self.branches)

    def to_json(self) -> Json:
        branches = [{**serialization.encode(branch), "ok": branch.ok} for branch in self.branches]
        return {"into": self.into, "dry_run": self.dry_run, "ok": self.ok, "branches": branches, "saved": self.saved}

    def __str__(self) -> str:
        if not self.branches:
            return "No teammate has a branch, so there is nothing to merge."
        title = f"Dry run of a merge into {self.into}; nothing is changed." if self.dry_run else f"Into {self.into}:"
        undo = ["The user can take this back with `claws undo`."] if self.saved else []
        return "\n".join([title, *map(str, self.branches), *undo])
