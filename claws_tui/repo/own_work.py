"""Tells the commits that agents made on a branch from the user's commits that the branch also holds.

A teammate's branch starts from the user's, and merges it again. If the user then amends, rebases or drops a commit,
or has the work merged somewhere else, an ordinary merge would bring that commit along.
"""

import functools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from claws_tui.repo import git, gitdir, locks, trees
from claws_tui.text import one_line

# Each ref is a commit whose parents are a squashed commit, and the branch's commit that it was made from.
_SQUASHED = "refs/claws/squashed/"
# The entries of a branch's reflog for a commit that was made on it, and not fetched from another.
_MADE_HERE = re.compile(r"(?:commit|revert|am)\b|cherry-pick: (?!fast-forward$)|.*: Merge made by ")


@dataclass(frozen=True)
class Origins:
    """What is on record about who made which commits."""

    own: Collection[str] = ()
    # Commits of the user's that agents were given. Their ancestors are the user's too, unless they are in `own`.
    users: Sequence[str] = ()
    # The commit that the goal began at. Nothing before it is this goal's work.
    base: str | None = None


@dataclass(frozen=True)
class Commit:
    parents: tuple[str, ...]
    # A short id and the subject.
    line: str


@dataclass(frozen=True)
class OwnWork:
    """How some branches differ from `target`."""

    workspace: Path
    target: str
    # All that they have and the target lacks, oldest first.
    commits: dict[str, Commit]
    # Those that agents made, and that have not landed in a squashed commit.
    own: tuple[str, ...] = ()
    users: tuple[str, ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether an ordinary merge would bring only the agents' work."""
        return len(self.own) == len(self.commits)

    def lines(self, commits: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.commits[commit].line for commit in commits)

    def leading_to(self, *tips: str) -> set[str]:
        """Returns those of `commits` that are among `tips` or are their ancestors."""
        seen: set[str] = set()
        edge = list(tips)
        while edge:
            commit = edge.pop()
            if commit in self.commits and commit not in seen:
                seen.add(commit)
                edge += self.commits[commit].parents
        return seen

    def stand_in(self, tip: str) -> str:
        """Returns a commit with the target's files, which git takes to have all of `tip` but the agents' work."""
        if self.is_plain:
            return self.target
        own = set(self.own)
        edge = [tip, *(parent for commit in self.own for parent in self.commits[commit].parents)]
        skipped = [commit for commit in edge if commit in self.commits and commit not in own]
        return trees.temp_commit(self.workspace, f"{self.target}^{{tree}}", [self.target, *skipped], "The target")

    def merge(self, tip: str) -> trees.MergeResult:
        """Merges only the agents' changes into the target's files."""
        return trees.merge(self.workspace, self.stand_in(tip), tip)

    def base_of(self, tip: str) -> str:
        """Returns a commit whose difference from `tip` is the agents' change."""
        bases = git.run_unchecked(self.workspace, "merge-base", "--all", self.stand_in(tip), tip).out.split()
        return functools.reduce(self._joined, bases or [self.target])

    def _joined(self, one: str, other: str) -> str:
        tree = trees.merge(self.workspace, one, other).tree
        return trees.temp_commit(self.workspace, tree, [one, other], "What the branch began with")


def find(workspace: Path, target: str, tips: Sequence[str], origins: Origins, landed: Sequence[str] = ()) -> OwnWork:
    """Sorts the commits that `tips` have and `target` lacks. Those up to `landed` count as squashed into it."""
    options = ("--topo-order", "--reverse", "--no-commit-header", "--format=%H %P%x00%h %s")
    commits = {}
    for entry in filter(None, _list(workspace, tips, [target], *options).split("\n")):
        ids, _, line = entry.partition("\0")
        commit, *parents = ids.split()
        commits[commit] = Commit(tuple(parents), one_line(line, 200))
    if not commits:
        return OwnWork(workspace, target, commits)
    squashed = [*landed, *squashed_into(workspace, [target])]
    left = lacking(workspace, tips, [target, *squashed]) if squashed else set(commits)
    users = _users_commits(workspace, target, tips, left, origins)
    if origins.base in commits or (users and origins.base):
        users |= left - lacking(workspace, tips, [target, str(origins.base)])
    own = tuple(commit for commit in commits if commit in left and commit not in users)
    return OwnWork(workspace, target, commits, own, tuple(commit for commit in commits if commit in users))


def _users_commits(workspace: Path, target: str, tips: Sequence[str], commits: set[str], origins: Origins) -> set[str]:
    """Returns those of `commits` that a branch of the user's has or had, and that no agent is known to have made."""
    doubtful = commits.difference(origins.own)
    if doubtful:
        doubtful -= {commit for commit, what in _reflog(workspace, "--branches=team/*") if _MADE_HERE.match(what)}
    if not doubtful:
        return set()
    past = [commit for commit, _ in _reflog(workspace, "--exclude=team/*", "--branches")]
    refs = ("--exclude=team/*", "--branches", "--exclude=*/team/*", "--remotes", "--tags", "--glob=refs/stash*")
    return doubtful - set(_list(workspace, tips, [target, *origins.users, *past], "--not", *refs, "--not").split())


def _reflog(workspace: Path, *refs: str) -> list[tuple[str, str]]:
    lines = git.run_unchecked(workspace, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", *refs, "--")
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in lines.out.split("\n") if line]


def moves_of_head(checkout: Path) -> int:
    """Returns the length of HEAD's reflog."""
    return int(git.run_unchecked(checkout, "rev-list", "--walk-reflogs", "--count", "HEAD", "--").out or 0)


def committed_since(checkout: Path, moves: int) -> list[tuple[str, str]]:
    """Returns the commits made here since `moves_of_head` gave `moves`, oldest first, each after its parent.

    A merge is left out, since it may bring in anybody's work.
    """
    new = _reflog(checkout, f"--max-count={max(0, moves_of_head(checkout) - moves)}", "HEAD")
    made = [commit for commit, what in reversed(new) if _MADE_HERE.match(what)]
    lines = _list(checkout, made, [], "--no-walk=unsorted", "--parents").splitlines() if made else []
    return [(ids[1], ids[0]) for ids in map(str.split, lines) if len(ids) == 2]


def _list(workspace: Path, tips: Iterable[str], without: Iterable[str], *options: str) -> str:
    wanted = [f"{commit}\n" for commit in tips if gitdir.is_commit_id(commit)]
    unwanted = [f"^{commit}\n" for commit in dict.fromkeys(without)]
    return git.run(workspace, "rev-list", "--ignore-missing", "--stdin", *options, stdin="".join(wanted + unwanted))


def lacking(workspace: Path, tips: Iterable[str], without: Iterable[str]) -> set[str]:
    """Returns the commits that lead up to `tips`, and not to any of `without`."""
    return set(_list(workspace, tips, without).split())


def not_landed(workspace: Path, targets: Sequence[str], tips: Collection[str]) -> set[str]:
    """Returns the commits that lead up to `tips` and that none of `targets` has merged or squashed."""
    absent = lacking(workspace, tips, targets)
    squashed = squashed_into(workspace, targets) if absent else []
    return lacking(workspace, tips, [*targets, *squashed]) if squashed else absent


def _squashes(workspace: Path) -> dict[str, list[str]]:
    lines = git.run(workspace, "for-each-ref", "--format=%(refname) %(parent)", _SQUASHED).splitlines()
    return {line.split()[0]: line.split()[1:] for line in lines}


def squashed_into(workspace: Path, targets: Sequence[str]) -> list[str]:
    """Returns the commits whose changes one of `targets` has in a squashed commit."""
    pairs = _squashes(workspace).values()
    absent = lacking(workspace, (pair[0] for pair in pairs), targets) if pairs else set()
    return [pair[-1] for pair in pairs if pair[0] not in absent]


def record_squash(workspace: Path, squashed: str, source: str) -> None:
    """Records that every branch with the commit `squashed` has the agents' work up to `source`."""
    link = trees.temp_commit(workspace, f"{squashed}^{{tree}}", [squashed, source], "A squashed commit, and its source")
    with locks.repository(workspace):
        git.run(workspace, "update-ref", f"{_SQUASHED}{squashed[:16]}-{source[:16]}", link)


def forget_squashes(workspace: Path, commits: Collection[str]) -> None:
    """Drops what was recorded for these commits, which have been undone."""
    with locks.repository(workspace):
        for ref, pair in _squashes(workspace).items():
            if pair[0] in commits:
                git.run(workspace, "update-ref", "-d", ref)
