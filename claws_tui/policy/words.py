"""A command's words once their quoting is gone, and its options as the program would read them."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass

UNKNOWN = "\0"
"""Stands, inside a word, for whatever is known only when the command runs. No command can hold it."""

Words = tuple[str, ...]


def is_known(*words: str) -> bool:
    return not any(UNKNOWN in word for word in words)


def path_from(folder: str, word: str) -> str:
    return posixpath.normpath(posixpath.join(folder, word)) if is_known(word) else UNKNOWN


@dataclass(frozen=True)
class Options:
    # Each as `-x` or `--long`, with its value or "".
    given: tuple[tuple[str, str], ...]
    operands: Words
    # How many operands came before `--`, if that is there.
    dashes: int | None = None

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))

    def values(self, *names: str) -> list[str]:
        return [value for option, value in self.given if _is_among(option, names)]

    @property
    def is_known(self) -> bool:
        """Whether nothing could turn out to be another option. A value cannot, nor can what follows `--`."""
        return is_known(*(option for option, _ in self.given), *self.operands[: self.dashes])


def _is_among(option: str, names: Collection[str]) -> bool:
    """Programs take any unambiguous start of a long option."""
    return option in names or (len(option) > 2 and any(name.startswith(option.lower()) for name in names))


def read_options(words: Sequence[str], valued: str = "", *, stop: bool = False) -> Options:
    """`valued` lists the options that take a value. With `stop`, all from the first operand on are operands."""
    takes_value = valued.split()
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            return Options(tuple(given), (*operands, *rest), len(operands))
        if word.startswith("--"):
            option, equals, value = word.partition("=")
            given.append((option, next(rest, "") if not equals and option in takes_value else value))
        elif word.startswith("-") and word != "-":
            for position, letter in enumerate(word[1:], 2):
                if f"-{letter}" in takes_value:
                    given.append((f"-{letter}", word[position:] or next(rest, "")))
                    break
                given.append((f"-{letter}", ""))
        else:
            operands += [word, *(rest if stop else ())]
    return Options(tuple(given), tuple(operands))


@dataclass(frozen=True)
class Step:
    """One simple command."""

    words: Words
    # Where it runs: absolute, or UNKNOWN.
    folder: str
    # The variables that are set for it, each as NAME=value.
    variables: Words = ()
    # The files that its output is redirected to, and its input from.
    outputs: Words = ()
    inputs: Words = ()
    # The text on its standard input: UNKNOWN from a pipe, None if it has none or a file.
    text: str | None = None
    # What it runs in turn, as `env`, `bash -c` and `find -exec` do.
    inner: tuple["Step", ...] = ()

    @property
    def name(self) -> str:
        return self.words[0].rpartition("/")[2].lower() if self.words else ""

    @property
    def arguments(self) -> Words:
        return self.words[1:]

    def __str__(self) -> str:
        return " ".join(self.words).replace(UNKNOWN, "…")


@dataclass(frozen=True)
class GitCall:
    command: str
    arguments: Words
    folder: str
    # The options before the command.
    options: Options


def git_call(step: Step) -> GitCall | None:
    if step.name.startswith("git-"):
        return GitCall(step.name[4:], step.arguments, step.folder, Options((), ()))
    if step.name != "git":
        return None
    options = read_options(step.arguments, "-C -c --git-dir --work-tree --namespace --config-env", stop=True)
    folder = step.folder
    for each in options.values("-C"):
        folder = path_from(folder, each)
    return GitCall("".join(options.operands[:1]).lower(), options.operands[1:], folder, options)
