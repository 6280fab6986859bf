"""What one step does, as far as its words tell: it only reads, writes certain files, or acts outside the sandbox."""

import os
import re
from collections.abc import Callable, Iterator

from claws_tui.policy.shell.argv import UNKNOWN, GitCall, Pattern, Step, git_call, is_known, path_from, read_options
from claws_tui.policy.shell.services import acts_through_service
from claws_tui.project.ecosystems.registry import TASK_RUNNERS, TEST_PROGRAMS

# No argument makes these write a file or run a program.
_READERS = frozenset(
    """: [ basename cat cd cksum cmp column comm cut df diff dirname du echo egrep exit expand expr false fgrep fold
    free grep head hexdump id jq ls lsof md5sum nl nproc od paste pgrep popd printenv ps pushd pwd read readlink
    realpath rev seq set sha1sum sha256sum sha512sum sleep stat strings tac tail test tr true type uname uptime wait
    wc which whoami""".split()  # noqa: SIM905
)
# These only read, unless given one of these options.
_READERS_UNLESS = {
    "base64": "-o --output",
    "date": "-s --set",
    "fd": "-x -X --exec --exec-batch",
    "file": "-C --compile",
    "printf": "-v",
    "rg": "--pre --hostname-bin",
    "sort": "-o --output --compress-program",
    "tree": "-o -R",
}
_FIND_EFFECTS = ("-delete", "-fls", "-fprint", "-fprint0", "-fprintf")
_SED_ADDRESS = r"(?:\d+|\$|\+\d+|/(?>(?:[^/\\]|\\.)*)/I?)"
_SED_SUBSTITUTION = r"s([/|#,@])(?:(?>(?:(?!\1)[^\\]|\\.)*)\1){2}[gpiI\d]*+"
_SED_PRINTS = re.compile(rf"(?>(?:[\s;{{}}]|{_SED_ADDRESS}[,!]?|[pdqn=]|{_SED_SUBSTITUTION})*)")
_AWK_EFFECTS = re.compile(r"system|getline|@|printf?\b[^;}]*[>|]")

_GIT_READERS = frozenset(
    """blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index diff-tree
    for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show show-branch
    show-ref status version whatchanged""".split()  # noqa: SIM905
)
# The first operands with which these only read; "" is none.
_GIT_READING_VERBS = {
    "reflog": ("", "show"),
    "remote": ("", "get-url"),
    "stash": ("list", "show"),
    "submodule": ("", "status"),
    "worktree": ("list",),
}
_GIT_FILTERS = "--contains --no-contains --merged --no-merged --points-at --sort --format"
_GIT_LISTING = (*_GIT_FILTERS.split(), "-a", "-r", "-v", "-l", "-n", "--all", "--remotes", "--list", "--verbose")

ELEVATORS = ("sudo", "doas", "su", "pkexec", "runuser")
_PUBLISHERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("publish", "unpublish", "deprecate")),
    **dict.fromkeys(("uv", "poetry", "pdm", "hatch", "flit", "maturin", "gradle", "gradlew", "deno"), ("publish",)),
    **dict.fromkeys(("cargo", "gem", "dotnet", "nuget"), ("publish", "push", "yank")),
    **dict.fromkeys(("mvn", "mvnw"), ("deploy",)),
    "twine": ("upload",),
}
_QUIET = ("-q", "-s", "--quiet", "--silent")
_CURL_SENDS = "-d -F -T --data --data-raw --data-binary --data-urlencode --form --json --upload-file"
_LOOPBACK = re.compile(r"(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?![\w.@-])")
_HOST = re.compile(r"\w+://[\w\[]|[\w-]+(?:\.[\w-]+)+[:/]")
_TESTS = re.compile(
    rf"(?:{'|'.join(TEST_PROGRAMS)}) "
    rf"|(?:{'|'.join(TASK_RUNNERS)})(?: -\S+)*(?: run)? (?:--)?(?:tests?|check)[ :]"
)
_UPDATES = re.compile(r"-u$|-[\w-]*(?:update|snapshot|fix|regen)", re.I)
_BEHAVIOR_VARIABLE = re.compile(r"\w*(?:PATH|GIT_|LD_|BASH|ENV|PAGER|HOME|CONFIG|OPT|PS4|PYTHON|NODE|PROXY)", re.I)
_HARMLESS_VARIABLE = re.compile(r"(?:[a-z_][a-z\d_]*|[A-Z]|LANG|LC_\w+|TZ|NO_COLOR|CI|TERM|COLUMNS|NODE_ENV|IFS)=")


def is_plain(step: Step) -> bool:
    """Returns whether the step's name can be taken to mean the usual program, acting in the usual way."""
    program = step.words[0] if step.words else ""
    # `step.name` is in lower case, so this fails for a program that is written in another case.
    has_usual_name = program.endswith(step.name)
    has_usual_folder = program.rpartition("/")[0] in ("", "/bin", "/usr/bin")
    return has_usual_name and has_usual_folder and has_plain_variables(step)


def has_plain_variables(step: Step) -> bool:
    """Returns whether the variables that `step` sets cannot change what a program does.

    A variable that is set on its own is usually the script's; one set for a program is meant to change its behaviour.
    """
    is_own = not step.words and not any(map(_BEHAVIOR_VARIABLE.match, step.variables))
    return is_own or all(map(_HARMLESS_VARIABLE.match, step.variables))


def only_reads(step: Step) -> bool:
    """Returns whether the program only reads. Its redirects and what it runs in turn are judged separately."""
    name = step.name
    arguments = step.arguments
    if not is_plain(step):
        return False
    if not step.words or name in _READERS or (name, *arguments[:1]) == ("command", "-v"):
        return True
    if call := git_call(step):
        return _git_only_reads(call)
    if not is_known(*(arguments[:1] if name == "printf" else arguments)):
        return False
    if name in _READERS_UNLESS:
        return not read_options(arguments).has(*_READERS_UNLESS[name].split())
    if name in _ONLY_READS:
        return _ONLY_READS[name](step)
    return arguments == ("--version",)


def only_tests(step: Step) -> bool:
    """Whether it runs or readies a project's tests, and so is not meant to change the project."""
    # `source` is there to activate an environment.
    return step.name in ("source", ".") or (
        _TESTS.match(" ".join([step.name, *step.arguments, ""])) is not None
        and not any(_UPDATES.match(word) for word in step.arguments)
    )


def _sed_only_reads(step: Step) -> bool:
    options = read_options(step.arguments, "-e --expression")
    scripts = options.values("-e", "--expression") or options.operands[:1]
    return not options.has("-i", "-I", "--in-place", "-f", "--file") and all(map(_SED_PRINTS.fullmatch, scripts))


def _awk_only_reads(step: Step) -> bool:
    options = read_options(step.arguments, "-F -v")
    return all(each in ("-F", "-v") for each, _ in options.given) and not _AWK_EFFECTS.search(str(step))


_ONLY_READS: dict[str, Callable[[Step], bool]] = {
    "awk": _awk_only_reads,
    "sed": _sed_only_reads,
    "find": lambda step: set(step.arguments).isdisjoint(_FIND_EFFECTS),
    "env": lambda step: not step.arguments,
    "hostname": lambda step: not step.arguments,
    # A second operand is the file to write.
    **dict.fromkeys(("uniq", "xxd"), lambda step: len(read_options(step.arguments, "-f -s -l").operands) < 2),
}


def is_plain_git(call: GitCall) -> bool:
    """Returns whether the options before git's command leave what that command does unchanged."""
    return all(option in ("-C", "-P", "--no-pager", "--no-optional-locks") for option, _ in call.options.given)


def _git_only_reads(call: GitCall) -> bool:
    options = read_options(call.arguments, _GIT_FILTERS)
    if not call.command:
        return call.options.has("--version")
    if not is_plain_git(call) or options.has("--output"):
        return False
    if call.command == "grep":
        return not options.has("--open-files-in-pager", "-O")
    if call.command in ("branch", "tag"):
        only_lists = all(option in (*_GIT_LISTING, "--show-current") for option, _ in options.given)
        return only_lists and (not options.operands or options.has("-l", "--list"))
    # After another option, the word may be that option's value: `git stash -m list`.
    is_verb = next((word for word in call.arguments if word not in ("-v", "--verbose")), "") == options.first_operand
    verb = options.first_operand if is_verb or not options.operands else UNKNOWN
    if call.command == "config":
        names_one_key = len(options.operands) == 1 and "." in options.first_operand and not options.given
        has_reading_option = options.has("--get", "--get-all", "--get-regexp", "--list", "-l")
        return names_one_key or has_reading_option or verb in ("get", "list")
    return call.command in _GIT_READERS or verb in _GIT_READING_VERBS.get(call.command, ())


def has_external_effects(step: Step) -> bool:
    """Returns whether `step` has effects outside the sandbox: on another machine, through a service, or as root."""
    name = step.name
    operands = [word for word in step.arguments if not word.startswith("-")]
    if step.arguments in (("--version",), ("--help",), ("-V",)):
        return False
    if call := git_call(step):
        is_extension = call.command in ("subtree", "lfs") and "push" in call.arguments
        return is_extension or call.command in ("push", "send-email", "send-pack")
    if name == "rsync":
        return any(re.match(r"[^/]+:", word) for word in operands)
    if name in ("curl", "wget"):
        return _uploads(step)
    return name in ELEVATORS or acts_through_service(step) or _publishes(step)


def _publishes(step: Step) -> bool:
    """Returns whether the program is told to publish a package."""
    first = next((word for word in step.arguments if word not in _QUIET), "")
    # The words after these name a script or a test, except that Maven and Gradle take several goals.
    names_follow = first == "run" or (first == "test" and not step.name.startswith(("mvn", "gradle")))
    return not names_follow and any(word in _PUBLISHERS.get(step.name, ()) for word in step.arguments)


def _uploads(step: Step) -> bool:
    """Returns whether curl or wget sends data to another machine."""
    sends = _CURL_SENDS if step.name == "curl" else "--post-data --post-file --body-data --body-file"
    options = read_options(step.arguments, f"{sends} -X -H -o -w -b -c --request --method --header --output")
    changes = any(value.upper() not in ("GET", "HEAD") for value in options.values("-X", "--request", "--method"))
    elsewhere = any(_HOST.match(each) and not _LOOPBACK.match(each) for each in options.operands)
    return (changes or options.has(*sends.split())) and elsewhere


def written_files(step: Step) -> Iterator[str]:
    """Yields the files that the step's redirects write, or that it edits: absolute, or with UNKNOWN in them."""
    for word in (*step.outputs, *_edited_files(step)):
        path = path_from(step.folder, word) if is_known(word) else _known_start(step.folder, word)
        if not path.startswith("/dev/"):
            yield path
            if isinstance(word, Pattern) and is_known(path):
                yield word.reach_from(step.folder)


def _known_start(folder: str, word: str) -> str:
    """Returns the folder that a partly unknown path is known to be under, followed by UNKNOWN."""
    start = word.partition(UNKNOWN)[0].rpartition("/")[0]
    return f"{path_from(folder, start)}/{UNKNOWN}" if start else UNKNOWN


def _edited_files(step: Step) -> list[str]:
    """Returns the files that the program itself writes, as far as its arguments name them."""
    name = step.name
    arguments = step.arguments
    if name in ("tee", "sponge", "truncate", "ed", "ex", "dos2unix", "unix2dos"):
        return list(read_options(arguments, "-s -r -c --size" if name != "ed" else "").operands)
    if name == "dd":
        return [word.removeprefix("of=") for word in arguments if word.startswith("of=")]
    if name == "sort":
        return read_options(arguments, "-o --o --ou --out --outp --outpu --output").values("-o", "--output")
    if name in ("uniq", "xxd"):
        return [
            word
            for word in read_options(arguments, "-c -f -g -l -o -s -w" if name == "xxd" else "-f -s -w").operands[1:2]
            if word != "-"
        ]
    if name in ("sed", "gsed", "perl", "ruby", "yq"):
        return _edited_in_place(step)
    if name in ("awk", "gawk"):
        options = read_options(arguments, "-i -F -v --include")
        return list(options.operands[1:]) if "inplace" in options.values("-i", "--include") else []
    if name in ("cp", "mv", "install"):
        return _overwritten_files(step)
    call = git_call(step)
    if call and call.command in _GIT_READERS:
        return read_options(call.arguments, "--output").values("--output")
    if name == "patch" or (call and call.command == "apply"):
        options = read_options(call.arguments if call else arguments, "-d --directory")
        if options.has("--dry-run", "--check", "--stat", "--numstat"):
            return []
        directories = options.values("-d")
        folder = path_from(call.folder if call else step.folder, directories[-1] if directories else "")
        # Only the patch itself says which files it changes.
        return [f"{folder}/{UNKNOWN}"]
    return []


def _edited_in_place(step: Step) -> list[str]:
    """Returns the files that sed, perl, ruby or yq edits with `-i`."""
    script_options = ["-e", "-f", "--expression", "--file"] if "sed" in step.name else ["-e", "-E"]
    other_valued = ["-M", "-m", "-I", "-r"] if step.name in ("perl", "ruby") else []
    options = read_options(step.arguments, " ".join(script_options + other_valued))
    if not options.has("-i", "--in-place", "--inplace"):
        return []
    # An empty operand is the backup suffix that BSD's sed wants.
    operands = [word for word in options.operands if word]
    # With no option for the script, the first operand is the script.
    return operands if options.has(*script_options) else operands[1:]


def _overwritten_files(step: Step) -> list[str]:
    """Returns the files that a copy or a move replaces. One that it only creates does not count as edited."""
    options = read_options(step.arguments, "-t -m -o -g --target-directory")
    *sources, target = [*options.operands, *options.values("-t", "--target-directory")] or [""]
    if not is_known(target):
        return [target]
    if not sources:
        return []
    target = path_from(step.folder, target)
    targets = [target]
    if os.path.isdir(target):
        targets = [os.path.join(target, os.path.basename(source)) for source in sources]
    return [each for each in targets if not is_known(each) or os.path.exists(each)]
