"""Keeps the lead of a team and its teammates from changing the stash, or a branch that is not their own.

All worktrees of a repository share its branches and its stash.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from claws_tui.policy import paths
from claws_tui.policy.shell.argv import GitCall, Options, Step, git_call, is_known, path_from, read_options
from claws_tui.state.folder import worktree_branch

_OTHER_BRANCH = (
    "moves, renames or deletes a branch that may be the user's or a teammate's. Leave it, and say what you need. "
    "For a scratch line of work in your own worktree, use `git switch --detach`"
)
_ONTO_OTHER_BRANCH = (
    "checks out a branch that may be the user's or a teammate's. To look at it, use `git show BRANCH:PATH`, or "
    "`git switch --detach BRANCH` in your own worktree; to take it in, `git merge BRANCH`"
)
_SWITCHES = (
    "switches a checkout that the user or a teammate works in. To look at another commit, use `git show COMMIT:PATH`, "
    "or `git clone . $TMPDIR/copy` and work there"
)
_REWRITES = "rewrites a branch that is not yours alone. Add a new commit instead; `git revert` takes one back"
_COMMITS_ELSEWHERE = (
    "commits in a checkout that is not yours. Commit in your own; what you wrote in the shared tree is committed for "
    "you when you complete the task"
)
_STASH_REF = re.compile(r"(?:refs/)?stash(?:@\{.*)?")
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_FALSE = ("false", "no", "off", "0")


class RefQueries(Protocol):
    @property
    def workspace(self) -> Path: ...

    def is_revision(self, name: str) -> bool: ...


@dataclass(frozen=True)
class _Place:
    """Where one git command runs, as the agent that runs it stands to that checkout."""

    repository: RefQueries
    # The agent's own branch. None if it works in the shared tree.
    own_branch: str | None
    # The command runs in the checkout that the agent works in.
    is_home: bool

    @property
    def is_own_worktree(self) -> bool:
        return self.is_home and self.own_branch is not None

    @property
    def stash_problem(self) -> str:
        if self.is_own_worktree:
            advice = "To set changes aside, make a temporary commit, and take it back with `git reset HEAD~`"
        else:
            advice = "Leave the changes where they are; `git clone . $TMPDIR/copy` gives you a checkout without them"
        return (
            "changes or applies the stash, which is the user's and is shared by every worktree. "
            f"{advice}. To keep a copy of them, use `git diff HEAD > $TMPDIR/changes.patch`"
        )

    def is_others_branch(self, name: str) -> bool:
        """Returns whether `name` may be an existing branch, other than the agent's own."""
        name = name.removeprefix("refs/").removeprefix("heads/")
        if not is_known(name) or "*" in name or name.startswith("@{"):
            return True
        return name != self.own_branch and self.repository.is_revision(f"refs/heads/{name}")


def problem_with(step: Step, home: str, repository: RefQueries) -> str | None:
    """Returns why an agent that works in `home` may not run `step`, as the end of a sentence about it, or None."""
    call = git_call(step)
    if call is None or call.command not in _RULES:
        return None
    valued, rule = _RULES[call.command]
    options = read_options(call.arguments, valued)
    place = None if options.has("-h", "--help") else _place_of(call, home, repository)
    if place is None:
        return None
    if call.command in ("merge", "rebase", "pull") and _is_turned_on(call, options, "--autostash"):
        return place.stash_problem
    return rule(call, options, place)


def _place_of(call: GitCall, home: str, repository: RefQueries) -> _Place | None:
    """Returns None if the command runs in a repository of the agent's own making, or in its copy of a submodule."""
    workspace = repository.workspace
    home_top = (paths.split(workspace, paths.real(Path(home))) or (workspace, ""))[0]
    branch = worktree_branch(home_top)
    has_worktree = home_top != workspace and repository.is_revision(f"refs/heads/{branch}")
    own_branch = branch if has_worktree else None
    if call.options.has("--git-dir"):
        return _Place(repository, own_branch, is_home=False)
    if not is_known(call.folder):
        return _Place(repository, own_branch, is_home=True)
    folder = paths.real(Path(call.folder))
    nearest = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    found = paths.split(workspace, folder)
    if found is None:
        is_linked_worktree = nearest is not None and (nearest / ".git").is_file()
        return _Place(repository, own_branch, is_home=False) if is_linked_worktree else None
    if has_worktree and nearest and home_top in nearest.parents:
        return None
    return _Place(repository, own_branch, is_home=found[0] == home_top)


def _is_turned_on(call: GitCall, options: Options, option: str) -> bool:
    """Returns whether a long option is given, as itself or as the setting of the same name with `git -c`."""
    suffix = "." + option.replace("-", "")
    settings = (each.lower().partition("=") for each in call.options.values("-c"))
    return options.has(option) or any(key.endswith(suffix) and value not in _FALSE for key, _, value in settings)


def _ref_problem(names: Iterable[str], place: _Place) -> str | None:
    """Returns the problem with changing these refs."""
    for name in names:
        if _STASH_REF.fullmatch(name):
            return place.stash_problem
        if place.is_others_branch(name) or (name in ("HEAD", "@") and not place.is_own_worktree):
            return _OTHER_BRANCH
    return None


def _stash(call: GitCall, options: Options, place: _Place) -> str | None:
    verb = call.arguments[0] if call.arguments else "push"
    # `create` makes a commit and stores it nowhere.
    applies_own_commit = verb == "apply" and any(map(_COMMIT_ID.fullmatch, options.operands[1:]))
    return None if verb in ("list", "show", "create") or applies_own_commit else place.stash_problem


def _branch(call: GitCall, options: Options, place: _Place) -> str | None:
    names = options.operands
    if options.has("-r", "--remotes"):
        return None
    if options.has("-m", "-M", "--move", "-d", "-D", "--delete"):
        renames_current = len(names) == 1 and options.has("-m", "-M", "--move")
        if renames_current or place.own_branch in names:
            return "renames or deletes the branch by which claws finds the work. Leave it as it is"
        return _ref_problem(names, place)
    if options.has("-c", "-C", "--copy"):
        return _ref_problem(names[-1:], place)
    return _ref_problem(names[:1], place) if options.has("-f", "--force") else None


def _switch(call: GitCall, options: Options, place: _Place) -> str | None:
    if not place.is_own_worktree:
        return _SWITCHES
    if reset := options.values("-B", "-C", "--force-create"):
        return _ref_problem(reset, place)
    if options.has("-b", "-c", "--create", "--orphan", "-d", "--detach"):
        return None
    return _ONTO_OTHER_BRANCH if any(map(place.is_others_branch, options.operands)) else None


def _checkout(call: GitCall, options: Options, place: _Place) -> str | None:
    target = options.first_operand
    has_option = options.has("-b", "-B", "--orphan", "-d", "--detach")
    switches = has_option or target == "-" or _names_only_a_commit(options, place)
    # Git makes a branch for one that only the remote has.
    if not switches and len(options.operands) == 1 and options.dashes != 0:
        switches = target != "HEAD" and place.repository.is_revision(f"refs/remotes/origin/{target}")
    return _switch(call, options, place) if switches else None


def _names_only_a_commit(options: Options, place: _Place) -> bool:
    """Returns whether `git checkout` or `git reset` is given a commit other than HEAD, and no files."""
    if len(options.operands) != 1 or options.dashes == 0 or options.has("-p", "--patch", "--pathspec-from-file"):
        return False
    target = options.first_operand
    return target not in ("HEAD", "@") and (not is_known(target) or _may_be_commit(target, place))


def _may_be_commit(name: str, place: _Place) -> bool:
    # What is relative to HEAD may exist in the command's checkout, or by the time that it runs.
    return re.match(r"(?:(?:ORIG_|FETCH_)?HEAD|@)(?:$|[~^@{])", name) is not None or place.repository.is_revision(name)


def _reset(call: GitCall, options: Options, place: _Place) -> str | None:
    return _REWRITES if not place.is_own_worktree and _names_only_a_commit(options, place) else None


def _adds_commits(call: GitCall, options: Options, place: _Place) -> str | None:
    return None if place.is_home else _COMMITS_ELSEWHERE


def _commit(call: GitCall, options: Options, place: _Place) -> str | None:
    return _REWRITES if options.has("--amend") and not place.is_own_worktree else _adds_commits(call, options, place)


def _rebase(call: GitCall, options: Options, place: _Place) -> str | None:
    if not place.is_own_worktree:
        return _REWRITES
    if _is_turned_on(call, options, "--update-refs"):
        return _OTHER_BRANCH
    # The operand after the upstream is the branch to rebase.
    return _ref_problem(options.operands if options.has("--root") else options.operands[1:], place)


def _filter(call: GitCall, options: Options, place: _Place) -> str | None:
    return _REWRITES


def _fetch(call: GitCall, options: Options, place: _Place) -> str | None:
    refspecs = [*options.operands[1:], *options.values("--refmap")]
    targets = (each.partition(":")[2] for each in refspecs if ":" in each)
    return _ref_problem((each for each in targets if not each.startswith(("refs/remotes/", "refs/tags/"))), place)


def _pull(call: GitCall, options: Options, place: _Place) -> str | None:
    if not place.is_own_worktree and set(options.values("-r", "--rebase")).difference(_FALSE):
        return _REWRITES
    return _adds_commits(call, options, place) or _fetch(call, options, place)


def _push(call: GitCall, options: Options, place: _Place) -> str | None:
    remote = options.first_operand.removeprefix("file://")
    if not (remote.startswith((".", "/")) and is_known(remote)):
        return None
    target = path_from(call.folder, remote)
    if is_known(target) and not paths.real(Path(target)).is_relative_to(place.repository.workspace):
        return None
    return _ref_problem((each.removeprefix("+").rpartition(":")[2] for each in options.operands[1:]), place)


def _update_ref(call: GitCall, options: Options, place: _Place) -> str | None:
    return _OTHER_BRANCH if options.has("--stdin") else _ref_problem(options.operands[:1], place)


def _symbolic_ref(call: GitCall, options: Options, place: _Place) -> str | None:
    only_reads = len(options.operands) < 2 and not options.has("-d", "--delete")
    return None if only_reads else _ref_problem(options.operands, place)


def _reflog(call: GitCall, options: Options, place: _Place) -> str | None:
    if options.first_operand not in ("delete", "expire", "drop") or options.has("-n", "--dry-run"):
        return None
    if options.has("--all"):
        return place.stash_problem
    return _ref_problem((each.partition("@{")[0] or "HEAD" for each in options.operands[1:]), place)


def _worktree(call: GitCall, options: Options, place: _Place) -> str | None:
    if options.first_operand != "add" or options.has("-b", "-d", "--detach"):
        return None
    if reset := options.values("-B"):
        return _ref_problem(reset, place)
    # With no branch, git takes the one that is called like the folder.
    branch = options.operands[2] if len(options.operands) > 2 else Path(options.operands[-1]).name
    return f"{_ONTO_OTHER_BRANCH}. A new worktree needs `--detach`" if place.is_others_branch(branch) else None


def _bisect(call: GitCall, options: Options, place: _Place) -> str | None:
    return None if place.is_own_worktree or options.first_operand in ("log", "view", "visualize") else _SWITCHES


_Rule = Callable[[GitCall, Options, _Place], str | None]
_MESSAGE_OPTIONS = "-m -F --message --file"

# For each of git's commands that can change a ref: its options that take a value, and its rule.
_RULES: dict[str, tuple[str, _Rule]] = {
    "stash": (_MESSAGE_OPTIONS, _stash),
    "branch": ("-u --format --sort --points-at --set-upstream-to", _branch),
    "switch": ("-c -C --create --force-create --orphan", _switch),
    "checkout": ("-b -B --orphan", _checkout),
    "reset": ("", _reset),
    "commit": (f"{_MESSAGE_OPTIONS} -c -C --author --date", _commit),
    "rebase": ("--onto -x --exec -s --strategy -X --strategy-option", _rebase),
    "fetch": ("--depth --refmap -j -o", _fetch),
    "pull": ("--depth --refmap -s -X", _pull),
    "push": ("-o --push-option", _push),
    "update-ref": ("-m", _update_ref),
    "symbolic-ref": ("-m", _symbolic_ref),
    "reflog": ("", _reflog),
    "worktree": ("-b -B --reason", _worktree),
    "bisect": ("", _bisect),
    **dict.fromkeys(("merge", "cherry-pick", "revert", "am"), (_MESSAGE_OPTIONS, _adds_commits)),
    **dict.fromkeys(("filter-branch", "filter-repo"), ("", _filter)),
}
