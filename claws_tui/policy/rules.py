"""Allow and deny rules, such as `Bash(git commit *)`, `Edit(docs/**)` and `mcp__github`."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from claws_tui.config.tool_names import same_tool
from claws_tui.policy import effects, levels, paths
from claws_tui.policy.script import TRANSPARENT, Script
from claws_tui.policy.words import UNKNOWN, Step, git_call, is_known, path_from

# A rule about reading or editing a path holds for every tool that does.
_FAMILIES = {"Grep": ("Read",), "Glob": ("Read",), "Write": ("Edit",), "Edit": ("Write",)}


@dataclass(frozen=True)
class Rule:
    written: str
    tool: str
    # None for every call of the tool.
    pattern: str | None

    def is_about(self, tool: str) -> bool:
        return any(same_tool(self.tool, each) for each in (tool, *_FAMILIES.get(tool, ())))

    def fits_text(self, text: str) -> bool:
        """`*` is any text. At the end, after a space or a colon, it may also be nothing."""
        pattern, is_open = re.subn(r"(?::| )\*$", "", self.pattern or "*")
        wanted = ".*".join(map(re.escape, pattern.split("*"))) + ("(?:[ :].*)?" if is_open else "")
        return re.fullmatch(wanted, text, re.DOTALL) is not None

    def fits_subject(self, subject: str) -> bool:
        """For a tool that takes a name, such as `Agent(reviewer, tester)`, or an address."""
        if self.pattern and self.pattern.startswith("domain:"):
            subject = "domain:" + re.sub(r"^\w+://(?:[^/@]*@)?|[:/?].*", "", subject)
        return any(replace(self, pattern=each.strip()).fits_text(subject) for each in (self.pattern or "*").split(","))

    def fits_path(self, workspace: Path, path: Path) -> bool:
        """As .gitignore has it, from the top of a checkout; `//` and `~/` start an absolute path."""
        if self.pattern is None:
            return True
        pattern, slash = os.path.expanduser(self.pattern), "/" * os.path.isdir(path)
        found = paths.split(workspace, path)
        if found and not self.pattern.startswith(("//", "~")) and levels.glob_matcher(pattern)(found[1] + slash):
            return True
        places = [path, *([workspace / found[1]] if found else [])]
        matches = levels.glob_matcher("/" + pattern.lstrip("/"))
        return pattern.startswith("/") and any(matches(str(place)[1:] + slash) for place in places)


def parse(written: str) -> Rule:
    tool, bracket, rest = written.partition("(")
    pattern = rest.strip().removesuffix(")").strip() if bracket else None
    return Rule(written, tool.strip(), None if pattern in ("", "*") else pattern)


def about(tool: str, written: Iterable[str]) -> list[Rule]:
    return [rule for rule in map(parse, written) if rule.is_about(tool)]


def _as_written(step: Step) -> Iterator[str]:
    variables = () if effects.has_plain_variables(step) else step.variables
    yield " ".join([*variables, *step.words])
    yield " ".join([*step.variables, *step.words])
    if (call := git_call(step)) and effects.is_plain(step) and effects.is_plain_git(call):
        yield " ".join(["git", call.command, *call.arguments])


def _however_written(step: Step) -> Iterator[str]:
    yield from _as_written(step)
    yield " ".join([step.name, *step.arguments])
    if call := git_call(step):
        yield " ".join(["git", call.command, *call.arguments])


def denial_of(script: Script, deny: Sequence[str], workspace: Path) -> Rule | None:
    """The first rule that names a step of the command, or a file that its words show it to read or write."""
    steps = list(script.every_step())
    for rule in about("Bash", deny):
        if rule.fits_text(script.text.strip()) or any(rule.fits_text(t) for s in steps for t in _however_written(s)):
            return rule
        # In what could not be parsed, a mention has to count.
        if not script.is_whole and re.split(r"[: ]?\*", rule.pattern or "")[0] in script.text:
            return rule
    for tool, named in (("Edit", effects.written_files), ("Read", _named_files)):
        for rule in (each for each in about(tool, deny) if each.pattern):
            known = (Path(path) for step in steps for path in named(step) if is_known(path))
            if any(rule.fits_path(workspace, place) for path in known for place in (path, paths.real(path))):
                return rule
    return None


def _named_files(step: Step) -> Iterator[str]:
    words = step.inputs if step.name in ("echo", "printf", "ls", "test") else (*step.arguments, *step.inputs)
    return (path for word in words if is_known(path := path_from(step.folder, word)) and os.path.isfile(path))


def covers(
    script: Script, rules: Sequence[Rule], is_free: Callable[[Step], bool], may_write: Callable[[str], bool]
) -> bool:
    """Whether every step is named by a rule or needs none. A rule for one never covers another chained to it."""

    def is_covered(step: Step) -> bool:
        if not all(may_write(path_from(step.folder, each)) for each in step.outputs):
            return False
        is_named = step.name != UNKNOWN and any(rule.fits_text(text) for rule in rules for text in _as_written(step))
        if is_named and step.name not in (*TRANSPARENT, "find", "fd"):
            # What `sudo` or `uv run` goes on to run is in the words that the rule has matched.
            return True
        only_wraps = step.name in TRANSPARENT and bool(step.inner) and effects.is_plain(step)
        if is_named and len(step.inner) == 1 and " ".join(step.words).endswith(" ".join(step.inner[0].words)):
            return True
        return (is_named or only_wraps or is_free(step)) and all(map(is_covered, step.inner))

    if any(rule.pattern in (None, script.text.strip()) for rule in rules):
        return True
    return script.is_whole and all(map(is_covered, script.steps))
