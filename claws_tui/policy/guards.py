"""Role guards: what the lead of a team, and a teammate, may not run in any mode."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from claws_tui.errors import ClawsError
from claws_tui.policy import effects, paths
from claws_tui.policy.script import Script, alias_script, is_python, read_script
from claws_tui.policy.words import UNKNOWN, GitCall, Options, Step, git_call, is_known, path_from, read_options
from claws_tui.text import one_line

DELEGATE = "Give the change to a teammate, with a task or a message."
_SPELL_OUT = "cannot be checked, since part of it is known only when it runs. Write it out in plain words"
_DISCARDS = "discards uncommitted work. To undo a commit use `git revert`; to set changes aside, `git stash`"
_REWRITES = "rewrites the history that teammates' branches start from. Merge instead, with TeamMerge"
_DELETES = "deletes whole folders. Remove single files by name, or have a teammate do it"
_ABORTS = "throws the merge away. Resolve the conflicted files and commit, or ask the user for `claws undo`"

_SUSPECT = re.compile(r"\b(?:rm|git|find|rsync|eval|sed|tee)\b|[>{]", re.IGNORECASE)
_DELETING_CODE = re.compile(
    r"\b(?:rmtree|remove_tree|rm_rf?|rimraf)\b|\brm(?:dir)?(?:Sync)?\s*\((?:[^()]|\([^()]*\))*recursive"
    r"|(?:system|subprocess|popen|exec)[^\n]{0,40}\brm\W{1,5}-\w*[rR]"
)
_DELETERS = ("rimraf", "del-cli", "shred", "trash")
_OWN_COMMIT = re.compile(r"(?:HEAD|ORIG_HEAD|@|[0-9a-f]{4,64})(?:@\{\d+\}|[~^]\d*)*|(?:refs/)?tags/[^\0]+", re.I)
_LOOKS_LIKE_PATH = re.compile(r"^[.:/]|[*?\[]|/$|\.[A-Za-z]\w*$")
_EVERYDAY = ("", "add", "commit", "status", "diff", "log", "show", "fetch", "stash", "rev-parse", "grep")


class Repository(Protocol):
    """What the guards ask of git, and only for the few commands whose words leave a doubt."""

    @property
    def workspace(self) -> Path: ...

    def is_revision(self, name: str) -> bool: ...

    def is_branch(self, name: str) -> bool: ...

    def alias(self, name: str) -> str | None: ...

    def is_conflicted(self, path: Path) -> bool: ...


def lead_may_write(path: str, repository: Repository) -> bool:
    """`path` is absolute, or has UNKNOWN in it."""
    known = paths.real(Path(path.partition(UNKNOWN)[0]))
    if not path.startswith("/") or (not is_known(path) and repository.workspace.is_relative_to(known)):
        return False
    return not known.is_relative_to(repository.workspace) or (is_known(path) and repository.is_conflicted(known))


def check_lead(script: Script, repository: Repository) -> None:
    if not script.is_whole and _SUSPECT.search(script.text):
        raise ClawsError("The command could not be parsed, and so not checked. Write it as plain, simple commands.")
    for step in script.every_step():
        if problem := _lead_problem(step, repository):
            raise ClawsError(f"Refused while you lead a team: `{one_line(str(step), 80)}` {problem}.")
        for path in effects.written_files(step):
            if not lead_may_write(path, repository):
                what = path if is_known(path) else "a file that may be in the workspace"
                raise ClawsError(
                    f"Refused while you lead a team: the command writes {what}. {DELEGATE} "
                    "Output of your own can go under $TMPDIR."
                )


def check_teammate(script: Script, repository: Repository) -> None:
    for call in filter(None, map(git_call, script.every_step())):
        options = read_options(call.arguments)
        if call.command == "reset" and options.has("--hard"):
            for target in options.operands[:1]:
                if not _OWN_COMMIT.fullmatch(target) or repository.is_branch(re.split("[~^]", target)[0]):
                    raise ClawsError(
                        "Refused: `git reset --hard` to a branch would drop the commits on yours. To take in another "
                        "branch, `git merge` it. To go back, name HEAD, HEAD~N, a commit's id or tags/NAME outright."
                    )


def with_aliases(script: Script, repository: Repository, depth: int = 0) -> Script:
    """With the steps that its git aliases stand for added."""
    steps = script.steps
    for call in filter(None, map(git_call, script.every_step() if depth < 5 else ())):
        may_be_alias = call.command not in (*_EVERYDAY, *_GIT) and is_known(call.command)
        if may_be_alias and (value := repository.alias(call.command)):
            meant = read_script(alias_script(value, call.arguments), call.folder, {})
            steps += with_aliases(meant, repository, depth + 1).steps
    return replace(script, steps=steps)


def _lead_problem(step: Step, repository: Repository) -> str | None:
    name, arguments = step.name, step.arguments
    if not is_known(name):
        return _SPELL_OUT
    if call := git_call(step):
        return _git_problem(call, repository)
    options = read_options(arguments)
    if name == "rm":
        deletes = options.has("-r", "-R", "--recursive")
        return _DELETES if deletes else None if options.is_known and is_known(*options.operands) else _SPELL_OUT
    if name == "find":
        deletes = "-delete" in map(str.lower, arguments) or any(each.name in ("rm", "unlink") for each in step.inner)
    elif name == "rsync":
        deleting = any(option.startswith(("--del", "--remove-source")) for option, _ in options.given)
        deletes = deleting and not options.has("-n", "--dry-run")
    elif is_python(name) or name in ("node", "perl", "ruby", "bun", "deno"):
        given = "-c -e -E --eval" + " -p --print" * (name in ("node", "bun"))
        code = read_options(arguments, given + " -W -X" * is_python(name), stop=True).values(*given.split())
        deletes = any(map(_DELETING_CODE.search, [*code, step.text or ""]))
    else:
        deletes = name.partition("@")[0] in _DELETERS or (name == "unlink" and not options.is_known)
    return _DELETES if deletes else None


def _git_problem(call: GitCall, repository: Repository) -> str | None:
    if not is_known(call.command):
        return _SPELL_OUT
    if call.command not in _GIT:
        return None
    valued, judge = _GIT[call.command]
    options = read_options(call.arguments, valued)
    if options.has("-h", "--help"):
        return None
    if call.command == "branch" and not options.has("-D", "-f", "--force"):
        # A name that is known only when it runs is harmless where nothing is forced.
        return judge(call, options, repository)
    if call.command == "merge" and any(not each.startswith(UNKNOWN) for each in options.operands):
        # Git takes no `--abort` beside the name of a branch.
        return judge(call, options, repository)
    if call.command == "worktree":
        # Only its first word decides what it does.
        options = Options(options.given, options.operands[:1])
    return judge(call, options, repository) or (None if options.is_known else _SPELL_OUT)


def _discards(call: GitCall, files: tuple[str, ...], repository: Repository) -> str | None:
    """Taking one side of a conflict is a way to resolve it."""
    places = [path_from(call.folder, file) for file in files]
    resolves = places and all(is_known(each) and repository.is_conflicted(paths.real(Path(each))) for each in places)
    return None if resolves else _DISCARDS


def _checkout(call: GitCall, options: Options, repository: Repository) -> str | None:
    operands = options.operands
    if options.has("-f", "-F", "--force", "-p", "--patch", "--pathspec-from-file"):
        return _DISCARDS
    if options.dashes is not None or not operands or not is_known(*operands):
        files = operands[options.dashes :] if options.dashes is not None else ()
    elif options.has("-b", "-B", "--orphan") or repository.is_revision(operands[0]):
        files = operands[1:]
    else:
        is_file = os.path.lexists(path_from(call.folder, operands[0]).replace(UNKNOWN, ""))
        if not is_file and (options.has("--ours", "--theirs") or _LOOKS_LIKE_PATH.search(operands[0])):
            # A branch that only the remote has so far can look like a file: `release-1.x`.
            is_file = not repository.is_revision(f"refs/remotes/origin/{operands[0]}")
        files = operands if is_file else operands[1:]
    return _discards(call, files, repository) if files else None


def _restore(call: GitCall, options: Options, repository: Repository) -> str | None:
    only_unstages = options.has("-S", "--staged") and not options.has("-W", "--worktree")
    return None if only_unstages else _discards(call, options.operands, repository)


def _push(call: GitCall, options: Options, repository: Repository) -> str | None:
    forced = options.has("-f", "-F", "--force-with-lease", "--force-if-includes", "--mirror")
    if forced or any(each.startswith("+") for each in options.operands):
        return "overwrites history on the remote. Fetch, merge, and push without force"
    return None


def _worktree(call: GitCall, options: Options, repository: Repository) -> str | None:
    if "".join(options.operands).lower() in ("remove", "prune", "move") and not options.has("-n", "--dry-run"):
        return "takes a teammate's worktree away. Use TeamMerge with cleanup, which saves its work first"
    return None


def _pull(call: GitCall, options: Options, repository: Repository) -> str | None:
    settings = (each.lower().partition("=") for each in call.options.values("-c"))
    ways = [*options.values("-r", "--rebase"), *(value for key, _, value in settings if key.endswith(".rebase"))]
    return _REWRITES if set(ways) - {"false", "no"} else None


def _branch(call: GitCall, options: Options, repository: Repository) -> str | None:
    if options.has("-D", "-M", "-m", "-f", "--force", "--move") and any(
        n.startswith("team/") for n in options.operands
    ):
        return "takes a teammate's branch away. Use TeamMerge with cleanup, which saves its work first"
    return None


_Judge = Callable[[GitCall, Options, Repository], str | None]


def _when(problem: str, given: str = "", unless: str = "") -> _Judge:
    def judge(call: GitCall, options: Options, repository: Repository) -> str | None:
        return problem if (not given or options.has(*given.split())) and not options.has(*unless.split()) else None

    return judge


# For each of git's commands that can destroy work: its options that take a value, and when it does.
_GIT: dict[str, tuple[str, _Judge]] = {
    "reset": ("", _when(_DISCARDS, "--hard --merge")),
    "clean": ("-e --exclude", _when("deletes untracked files for good. `git clean -n` lists them", "", "-n --dry-run")),
    "push": ("-o --push-option --repo", _push),
    "rebase": ("", _when(_REWRITES)),
    "filter-branch": ("", _when(_REWRITES)),
    "filter-repo": ("", _when(_REWRITES)),
    "branch": ("", _branch),
    "pull": ("-s -X", _pull),
    "worktree": ("-b -B --expire --reason", _worktree),
    "checkout": ("-b -B --orphan", _checkout),
    "restore": ("-s --source", _restore),
    "switch": ("-c -C --create --force-create --orphan", _when(_DISCARDS, "-f --force --discard-changes")),
    "checkout-index": ("", _when(_DISCARDS, "-f --force")),
    "read-tree": ("", _when(_DISCARDS, "--reset")),
    "merge": ("-m -F -s -X --message --file --strategy", _when(_ABORTS, "--abort --quit")),
    "rm": ("", _when(_DELETES, "-r -R", "--cached -n --dry-run")),
}


def check_anyone(script: Script, closed_to_writing: Callable[[Path], None]) -> None:
    """What no agent may do. The sandbox stops these too, but not at every level, and with no word of why."""
    steps = list(script.every_step())
    hides_itself = "THCLAWS_TEAM_AGENT" in script.text or any(
        step.name == "env" and {"-i", "-", "--ignore-environment"} & set(step.arguments) for step in steps
    )
    if hides_itself and any(step.name in ("claws", "claws_tui") for step in steps):
        raise ClawsError("An agent's shell may not run claws as if it were the user. Use your own tools.")
    for path in (path for step in steps for path in effects.written_files(step) if path.startswith("/")):
        closed_to_writing(paths.real(Path(path.partition(UNKNOWN)[0])))
