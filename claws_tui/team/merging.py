"""Merging teammates' branches."""

from collections.abc import Sequence
from dataclasses import dataclass

from claws_tui.state.folder import TeamFolder
from claws_tui.team.commands import UNWATCHED, Watch


@dataclass(frozen=True)
class BranchResult:
    name: str
    branch: str
    # False if anything kept its commits from the target.
    ok: bool
    commits: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    uncommitted: tuple[str, ...] = ()


@dataclass(frozen=True)
class MergeReport:
    """`str()` of it is the report in words."""

    into: str
    dry_run: bool
    branches: tuple[BranchResult, ...]

    @property
    def ok(self) -> bool:
        return all(branch.ok for branch in self.branches)


def merge(
    team: TeamFolder,
    actor: str,
    only: Sequence[str] = (),
    *,
    into: str | None = None,
    dry_run: bool = False,
    cleanup: bool = False,
    keep_conflicts: bool = False,
    watch: Watch = UNWATCHED,
) -> MergeReport:
    raise NotImplementedError


def commits_ahead(team: TeamFolder) -> dict[str, int]:
    """For each teammate with a branch, how many of its commits the target lacks. This runs git."""
    from claws_tui.repo import git
    from claws_tui.state.roster import roster_file

    names = [name for name in roster_file(team).get().names if team.worktree(name).exists()]
    counts = {name: git.attempt(team.workspace, "rev-list", "--count", f"HEAD..{team.branch(name)}") for name in names}
    return {name: int(output.out) for name, output in counts.items() if output.code == 0}
