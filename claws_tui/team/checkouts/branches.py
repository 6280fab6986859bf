"""Which `team/` branches belong to this team, and how far each is ahead of the goal's target."""

from collections.abc import Sequence
from pathlib import Path

from claws_tui.config.names import LEAD, USER, is_name
from claws_tui.errors import ClawsError
from claws_tui.repo import git, gitdir, worktrees
from claws_tui.state import agents
from claws_tui.state.branch_marks import marks_file
from claws_tui.state.folder import WORKTREES, TeamFolder
from claws_tui.state.roster import roster_file
from claws_tui.team.checkouts import goal_work, overlaps, unmerged
from claws_tui.team.core import goals
from claws_tui.text import listing, one_line


def tip_of(team: TeamFolder, name: str) -> str | None:
    return git.tip(team.workspace, team.branch(name)) if gitdir.is_checkout(team.workspace) else None


def has_own(team: TeamFolder, name: str) -> bool:
    """Returns whether the branch of that name is this agent's, and was not left by an earlier one of the same name."""
    if marks_file(team, name).path.exists() or agents.profile_file(team, name).get().worktree:
        return True
    return has_unmanaged_worktree(team, name)


def has_unmanaged_worktree(team: TeamFolder, name: str) -> bool:
    """Returns whether the roster puts the teammate in its worktree. thClaws, which shares it, leaves no other mark."""
    member = roster_file(team).get().member(name)
    return bool(member and member.cwd and (team.workspace / member.cwd).is_relative_to(team.worktree(name)))


def made_here(team: TeamFolder) -> list[str]:
    """Returns the names on the branches that claws made for this team, now or earlier.

    All of a repository's checkouts share its branches, so those in use in another workspace are left out.
    """
    workspace = team.workspace
    made = worktrees.made_branches(workspace) if gitdir.is_checkout(workspace) else []
    names = [name for branch in made if is_name(name := branch.removeprefix(team.branch(""))) and tip_of(team, name)]
    places = {branch: path for path, branch in worktrees.checkouts(workspace).items()} if names else {}
    return [name for name in names if not _is_elsewhere(team, name, places.get(team.branch(name)))]


def _is_elsewhere(team: TeamFolder, name: str, checkout: Path | None) -> bool:
    is_a_teammates = checkout is not None and checkout.parent.name == WORKTREES and checkout.exists()
    return is_a_teammates and checkout != team.worktree(name).resolve()


def refuse_if_taken(team: TeamFolder, name: str) -> None:
    """Refuses a name whose branch is the user's, or another workspace's."""
    branch = team.branch(name)
    if not tip_of(team, name) or name in made_here(team):
        return
    if branch in worktrees.made_branches(team.workspace):
        raise ClawsError(
            f"The branch {branch} belongs to the team of another checkout of this repository. "
            "Choose another name, or use --team NAME."
        )
    raise ClawsError(f"The branch {branch} exists, and claws did not make it. Rename it, or choose another name.")


def owners(team: TeamFolder, actor: str = USER) -> list[str]:
    """Returns the agents that have a branch. For the user, once a team is deleted, those whose branches it left."""
    names = roster_file(team).get().names
    existing = [name for name in (*names, LEAD) if tip_of(team, name)]
    # A branch that the user gave a teammate's name is theirs to merge. One that claws made is an earlier goal's.
    own = [name for name in existing if has_own(team, name) or (actor == USER and _is_users(team, name))]
    is_teamless = not (names or own or goals.current(team).has_own_branch)
    return made_here(team) if is_teamless and actor == USER else own


def _is_users(team: TeamFolder, name: str) -> bool:
    return name != LEAD and team.branch(name) not in worktrees.made_branches(team.workspace)


def chosen(team: TeamFolder, actor: str, only: Sequence[str]) -> list[str]:
    """Returns the names that `only` gives, or all owners. Only the user can name a branch of an earlier goal."""
    known = owners(team, actor)
    names = list(dict.fromkeys(name.removeprefix(team.branch("")) for name in only))
    for name in names:
        if name not in known and not (actor == USER and name in made_here(team)):
            is_teammate = name in roster_file(team).get().names
            why = f"{name} has no branch" if is_teammate else f"There is no teammate '{one_line(name, 70)}'"
            raise ClawsError(f"{why}. Those with a branch are: {listing(known, 70) or 'none'}.")
    return names or known


def commits_ahead(team: TeamFolder, names: Sequence[str] = ()) -> dict[str, int]:
    """Returns, for each agent with a branch or each of `names`, how many of its commits the goal's target lacks."""
    tips = {name: tip for name in names or owners(team, LEAD) if (tip := tip_of(team, name))}
    target = goals.tip(team) if tips else None
    if target is None:
        return {}
    if unmerged.head_moved(team):
        unmerged.notice_merges(team)
        overlaps.refresh(team)
    unmerged.drop_landed_submissions(team)
    if set(tips.values()) == {target}:
        return dict.fromkeys(tips, 0)
    work = goal_work.beyond(team, target, list(tips.values()))
    return {name: len(work.leading_to(tip).intersection(work.own)) for name, tip in tips.items()}
