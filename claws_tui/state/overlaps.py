"""Which teammates were last found to be changing the same files."""

from dataclasses import dataclass, field

from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile
from claws_tui.state.locations import git_folder
from claws_tui.text import listing


@dataclass(frozen=True)
class Overlap:
    names: tuple[str, ...]
    paths: tuple[str, ...]
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Overlaps:
    # By the two names, in order, with a space between.
    pairs: dict[str, Overlap] = field(default_factory=dict)
    # For each pair that has been told, the conflicting files that it has heard of.
    told: dict[str, tuple[str, ...]] = field(default_factory=dict)


def overlaps_file(team: TeamFolder) -> JsonFile[Overlaps]:
    return JsonFile(team, git_folder(team) / "overlaps.json", Overlaps, durable=False)


def warnings(team: TeamFolder) -> dict[str, list[str]]:
    """Returns, for each teammate whose changes overlap another's, a line about each overlap."""
    found: dict[str, list[str]] = {}
    for overlap in sorted(overlaps_file(team).get().pairs.values(), key=lambda each: not each.conflicts):
        for name, other in zip(overlap.names, reversed(overlap.names), strict=True):
            line = f"conflicts with {other} in" if overlap.conflicts else f"overlaps with {other} in"
            found.setdefault(name, []).append(f"{line} {listing(overlap.conflicts or overlap.paths, 3)}")
    return found
