"""`claws pr`: drafts a goal's pull request, pushes its branch, and opens or updates the request."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from claws_tui.errors import ClawsError
from claws_tui.redaction import without_secrets
from claws_tui.repo import code_hosts, default_branch, git, gitdir, own_work, remotes, trees
from claws_tui.repo.code_hosts import CodeHost, OpenRequest, Route
from claws_tui.state import goals as goal_files
from claws_tui.state.atomic_io import Json
from claws_tui.state.folder import TeamFolder
from claws_tui.state.goals import Goal, GoalTask
from claws_tui.state.tasks import TaskState
from claws_tui.team.checkouts import branches
from claws_tui.team.checks import requirement
from claws_tui.team.status import history, pull_request_text
from claws_tui.team.status.pull_request_text import Contents
from claws_tui.text import count, listing, one_line


class Action(StrEnum):
    NONE = "none"
    # The branch is on the remote, and no program is installed that could open the request.
    PUSHED = "pushed"
    OPENED = "opened"
    UPDATED = "updated"


@dataclass(frozen=True)
class Draft:
    goal: Goal
    remote: str
    route: Route
    # The commit that the description is about, and that is pushed.
    commit: str
    title: str
    description: str
    # The goal's work that the branch lacks, in words for the user.
    left_out: tuple[str, ...]

    def __str__(self) -> str:
        parts = [self.title, self.description]
        if self.left_out:
            heading = f"Not on {self.route.branch}, so not in the pull request"
            parts.append("\n".join([heading, *(f"  {line}" for line in self.left_out)]))
        return "\n\n".join(parts)

    @property
    def shown_remote(self) -> str:
        return without_secrets(self.remote)

    def to_json(self) -> Json:
        return {
            "id": self.goal.id,
            "title": self.title,
            "body": self.description,
            "branch": self.route.branch,
            "base": self.route.base,
            "remote": self.shown_remote,
            "head": self.commit,
            "left_out": list(self.left_out),
        }


@dataclass(frozen=True)
class Outcome:
    action: Action
    url: str | None
    message: str


def draft(team: TeamFolder, goal_id: str | None = None) -> Draft:
    """Returns the pull request of that goal, or of the latest. It contacts nobody."""
    workspace = team.workspace
    goal = history.find(team, goal_id)
    if not gitdir.is_checkout(workspace):
        raise ClawsError("This folder is not a git repository, so there is no branch to push.")
    branch = goal.target
    if branch is None:
        raise _needs_a_branch(team, goal, "began on no branch")
    remote = remotes.for_pushing(workspace, branch)
    default = remotes.head_branch(workspace, remote) or default_branch.name(workspace)
    if branch == default:
        raise _needs_a_branch(team, goal, f"is on {branch}, the default branch")
    base = _base_branch(workspace, goal, remote, default)
    if base is None:
        raise _needs_a_branch(team, goal, f"is on {branch}, and there is no other branch to open a request against")
    commit = git.tip(workspace, branch)
    if commit is None:
        raise ClawsError(f"The branch of goal {goal.id}, {branch}, no longer exists or has no commit.")

    base_remote = remotes.upstream_of(workspace, base) or remote
    base_commit = remotes.tip(workspace, base_remote, base) or git.tip(workspace, base)
    contents = _contents(workspace, goal, commit, base_commit)
    left_out = _left_out(team, goal, contents)
    if not (contents.commits and _changes_files(workspace, commit, base_commit)):
        lines = [f"Goal {goal.id} has no change on {branch} that {base} lacks.{_earlier_goal_hint(team, goal)}"]
        raise ClawsError("\n  ".join([*lines, *left_out]))
    if goal.ended_at is None:
        goal = replace(goal, check=requirement.known_check(team).command)
    route = _route(workspace, branch, remote, base, base_remote)
    title = pull_request_text.title(goal, contents)
    return Draft(goal, remote, route, commit, title, pull_request_text.description(goal, contents), tuple(left_out))


def _needs_a_branch(team: TeamFolder, goal: Goal, problem: str) -> ClawsError:
    return ClawsError(
        f"Goal {goal.id} {problem}. A pull request needs a branch of its own, which `claws new --branch NAME` and "
        "`claws run --branch NAME` give a goal. For work that is done already, use `git switch -c NAME`, then push "
        f"that and open the request yourself.{_earlier_goal_hint(team, goal)}"
    )


def _earlier_goal_hint(team: TeamFolder, goal: Goal) -> str:
    past = goal_files.history(team)
    found = [each for each in past if each.id != goal.id and each.has_own_branch and each.head != each.base]
    return f" For goal {found[-1].id}, on {found[-1].target}, use `claws pr {found[-1].id}`." if found else ""


def _base_branch(workspace: Path, goal: Goal, remote: str, default: str | None) -> str | None:
    """Returns the branch that the goal started from if the remote has it, and otherwise the default branch."""
    start = goal.started_from
    if start is None or start == goal.target:
        return default
    is_published = remotes.tip(workspace, remotes.upstream_of(workspace, start) or remote, start) is not None
    return start if is_published or default is None else default


def _route(workspace: Path, branch: str, remote: str, base: str, base_remote: str) -> Route:
    repository = remotes.address(workspace, base_remote)
    source = remotes.address(workspace, remote)
    if source and repository and source.host == repository.host and source.path.lower() != repository.path.lower():
        return Route(branch, base, repository, fork=source, has_several_remotes=True)
    return Route(branch, base, source, fork=None, has_several_remotes=len(remotes.names(workspace)) > 1)


def _changes_files(workspace: Path, commit: str, base_commit: str | None) -> bool:
    if base_commit is None:
        return True
    return git.run_unchecked(workspace, "diff-tree", "--quiet", "--merge-base", base_commit, commit, "--").code != 0


def _contents(workspace: Path, goal: Goal, commit: str, base_commit: str | None) -> Contents:
    """Asks git what the branch has, since the user may have merged, rebased or reset it since the record was made."""
    done = [task for task in goal.tasks if task.status is TaskState.COMPLETED]
    existing = {task.commit for task in done if task.commit and git.resolve(workspace, task.commit)}
    absent = own_work.not_landed(workspace, [commit], existing) if existing else set()
    landed = {each for each in existing if each not in absent or _has_changes_of(workspace, commit, each)}
    included = [task for task in done if task.commit is None or task.commit in landed]

    start = git.resolve(workspace, goal.base) if goal.base else None
    not_in_base = [f"^{base_commit}"] if base_commit else []
    all_commits = _commits(workspace, commit, *not_in_base)
    own_commits = _commits(workspace, commit, f"^{start}", *not_in_base) if start else all_commits
    return Contents(
        tasks=tuple(included),
        missing_tasks=tuple(task for task in goal.tasks if task not in included),
        commits=tuple(own_commits),
        earlier_commits=len(all_commits) - len(own_commits) if base_commit else 0,
        is_unchanged_since=goal.head == commit,
    )


def _commits(workspace: Path, *revisions: str) -> list[str]:
    options = ("--reverse", "--no-merges", "--no-commit-header", "--format=%h %s")
    lines = git.run(workspace, "rev-list", *options, *revisions, "--").split("\n")
    return [one_line(line, 200) for line in lines if line]


def _has_changes_of(workspace: Path, tip: str, commit: str) -> bool:
    """Returns whether merging `commit` would change nothing, as after a rebase."""
    merged = trees.merge(workspace, tip, commit)
    return not merged.conflicts and merged.tree == git.run(workspace, "rev-parse", f"{tip}^{{tree}}")


def _left_out(team: TeamFolder, goal: Goal, contents: Contents) -> list[str]:
    lines = [_missing_task_line(task) for task in contents.missing_tasks]
    if goal.id == goal_files.current_file(team).get().id:
        for name, number in branches.commits_ahead(team).items():
            if number:
                lines.append(f"{team.branch(name)} has {count(number, 'unmerged commit')}")
        folder = goal_files.shared_tree(team)
        is_goals_checkout = folder.is_dir() and (goal.has_worktree or git.current_branch(folder) == goal.target)
        if is_goals_checkout and (paths := git.changed_paths(folder)):
            lines.append(f"Uncommitted in {folder}: {listing(one_line(path) for path in paths)}")
    saved = [branch for branch in goal.saved_branches if git.tip(team.workspace, branch)]
    return lines + [f"{branch} has work that was set aside" for branch in saved]


def _missing_task_line(task: GoalTask) -> str:
    state = "completed, but not found on the branch" if task.status is TaskState.COMPLETED else task.status.value
    return f"#{task.id} [{state}] {one_line(task.subject, 200)}"


def preview(team: TeamFolder, request: Draft) -> Outcome:
    """Returns what `publish` would do."""
    route = request.route
    programs = " or ".join(host.program for host in code_hosts.installed(team.workspace, route))
    where = f"{route.base} in {route.repository.path}" if route.repository else route.base
    then = f"open or update a pull request into {where} with {programs}"
    if not programs:
        then = f"say how to open a pull request into {where}"
    message = f"Nothing was pushed. `claws pr` would push {route.branch} to {request.shown_remote}, and {then}."
    return Outcome(Action.NONE, request.goal.pull_request, message)


def publish(team: TeamFolder, request: Draft) -> Outcome:
    """Pushes the branch, and opens its pull request or updates the open one. Only the user's command calls this."""
    workspace = team.workspace
    route = request.route
    remotes.push(workspace, request.remote, route.branch, request.commit)
    pushed = f"Pushed {route.branch} to {request.shown_remote}"
    hosts = code_hosts.installed(workspace, route)
    if not hosts:
        programs = " or ".join(host.program for host in code_hosts.possible(workspace, route))
        advice = f"Install {programs} and run `claws pr` again, {_by_hand(workspace, route)}"
        return Outcome(Action.PUSHED, request.goal.pull_request, f"{pushed}. {advice}")
    try:
        action, url = _open_or_update(hosts, request)
    except ClawsError as error:
        advice = f"Then run `claws pr` again, {_by_hand(workspace, route)}"
        raise ClawsError(f"{pushed}, but could not open or update the pull request. {error}\n{advice}") from error
    _store_url(team, request.goal, url)
    return Outcome(action, url, f"{pushed}, and {action} {url}")


def _by_hand(workspace: Path, route: Route) -> str:
    hosts = code_hosts.possible(workspace, route)
    page = f": {hosts[0].form_url(route.repository)}" if route.repository and len(hosts) == 1 else "."
    return f"or open a pull request from {route.branch} into {route.base} yourself, with the text above{page}"


def _open_or_update(hosts: list[CodeHost], request: Draft) -> tuple[Action, str]:
    host, existing = _first_to_answer(hosts)
    before = existing.description if existing else ""
    description = pull_request_text.placed_in(before, request.goal, request.description)
    if existing is None:
        return Action.OPENED, host.create(request.title, description)
    if description != before:
        host.set_description(existing, description)
    return Action.UPDATED, existing.url


def _first_to_answer(hosts: list[CodeHost]) -> tuple[CodeHost, OpenRequest | None]:
    """Returns the first host whose program knows the repository, and the branch's open request there."""
    problems = []
    for host in hosts:
        try:
            return host, host.find()
        except ClawsError as error:
            problems.append(str(error))
    raise ClawsError("\n".join(problems))


def _store_url(team: TeamFolder, goal: Goal, url: str) -> None:
    # The current record comes first, since it is copied over the one in the history when the goal ends.
    current = goal_files.current_file(team)
    if current.path.exists():
        with current.lock():
            if current.get().id == goal.id:
                current.update(pull_request=url)
    goal_files.history_file(team, goal.id).update(pull_request=url)
