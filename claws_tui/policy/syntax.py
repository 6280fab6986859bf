"""Reading a shell command with tree-sitter, into the simple commands that it would run."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from claws_tui.policy import heredocs
from claws_tui.policy.words import UNKNOWN, Step, path_from

if TYPE_CHECKING:
    from tree_sitter import Node

_REDIRECTS = ("file_redirect", "herestring_redirect")
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_BRACES = re.compile(r"\{[^{}]*(?:,|\.\.)[^{}]*\}")
_ESCAPE = re.compile(r"""\\(?:[abfnrtv\\'"]|x[\da-fA-F]{2}|u[\da-fA-F]{4}|[0-3][0-7]{2})""", re.ASCII)
# `$NAME`, `${NAME}` or `${NAME:-fallback}`.
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-[^}]*)?\}")
_LINE_BREAK = re.compile(rb"(?<!\\)\n")
_STREAM = re.compile(r"\d+-?|-|/dev/(?:null|stdout|stderr|tty|fd/\d+)")


def _text(node: "Node") -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _parse(source: bytes) -> "Node":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language())).parse(source).root_node


@dataclass
class Reader:
    """Collects the steps of a command in the order in which they would run."""

    folder: str
    # Variables whose values can be relied on.
    known: Mapping[str, str]
    steps: list[Step] = field(default_factory=list)
    # False once something could not be parsed, so that a step may have been missed.
    is_whole: bool = True
    _source: bytes = b""
    _documents: Mapping[str, heredocs.Document] = field(default_factory=dict)

    def read(self, command: str, text: str | None = None) -> None:
        outer = self._source, self._documents
        self._source, self._documents, root = heredocs.lift_out(command.encode("utf-8", "replace"), _parse)
        self.is_whole &= not root.has_error
        self._visit(root, (), text)
        self._source, self._documents = outer

    def _apart(self, command: str) -> None:
        folder = self.folder
        self.read(command)
        self.folder = folder

    def _visit(self, node: "Node", redirects: Sequence["Node"] = (), text: str | None = None) -> None:
        kind, children = node.type, node.named_children
        if kind in ("command", "variable_assignment"):
            self._command(children if kind == "command" else [node], redirects, text)
        elif kind == "redirected_statement" and (body := node.child_by_field_name("body")):
            self._visit(body, [*(each for each in children if each != body), *redirects], text)
        elif kind in ("list", "pipeline", "negated_command"):
            # The grammar hangs the last command's redirects on the whole chain.
            for child in children:
                piped = UNKNOWN if kind == "pipeline" and child != children[0] else text
                folder = self.folder
                self._visit(child, redirects if child == children[-1] else (), piped)
                self.folder = folder if kind == "pipeline" else self.folder
        elif kind in _REDIRECTS:
            self._command([node], redirects, None)
        elif kind == "command_substitution" and _text(node).startswith("`"):
            self._apart(re.sub(r"\\([`\\$])", r"\1", _text(node)[1:-1]))
        else:
            if redirects:
                text = self._command([], redirects, text).text
            folder = self.folder
            for child in children:
                self._visit(child, (), text)
            self.folder = folder if kind in _OWN_SHELL else self.folder

    def _command(self, parts: Sequence["Node"], redirects: Sequence["Node"], text: str | None) -> Step:
        step = Step((), self.folder, text=text)
        nodes: list[Node] = []
        for part in (*parts, *redirects):
            if part.type == "variable_assignment":
                name, value = _text(part).partition("=")[0], part.child_by_field_name("value")
                self._visit(part.named_children[0])
                step = replace(step, variables=(*step.variables, f"{name}={self._word([value]) if value else ''}"))
            elif part.type in _REDIRECTS:
                # It also takes the arguments that follow it: `rm >/dev/null -r x`.
                target, *more = list(
                    self._grouped([n for n in part.named_children if n.type != "file_descriptor"])
                ) or [[]]
                step = self._redirect(step, part, self._word(target))
                nodes += [node for group in more for node in group]
            elif part.type == "subshell":
                # As in `time (make)`.
                self._visit(part, (), text)
            elif part.type != "comment":
                nodes += part.named_children if part.type == "command_name" else [part]
        for line in self._lines(nodes):
            step = replace(step, words=tuple(map(self._word, self._grouped(line))), folder=self.folder)
            self._add(step)
        return step

    def _add(self, step: Step) -> None:
        if step.words and re.search(r"[*?]|\[.+\]", step.name):
            step = replace(step, words=(UNKNOWN, *step.arguments))
        self.steps.append(step)
        if step.name in ("cd", "pushd", "popd"):
            places = [word for word in step.arguments if not word.startswith("-")]
            self.folder = path_from(self.folder, places[0]) if places else UNKNOWN

    def _redirect(self, step: Step, node: "Node", target: str) -> Step:
        if node.type == "herestring_redirect":
            return replace(step, text=target)
        if document := self._documents.get(target):
            for command in document.commands():
                self._apart(command)
            return replace(step, text=document.text)
        operator = re.match(r"\d*([<>&|]*)", _text(node))
        if operator and ">" not in operator[1]:
            return replace(step, inputs=(*step.inputs, target), text=UNKNOWN if UNKNOWN in target else None)
        is_stream = _STREAM.fullmatch(target) and (target[0] == "/" or (operator and operator[1].endswith("&")))
        return step if is_stream or not target else replace(step, outputs=(*step.outputs, target))

    def _lines(self, nodes: Sequence["Node"]) -> Iterator[list["Node"]]:
        """The grammar runs a line that starts with a backslash into the one before."""
        line: list[Node] = []
        for node in nodes:
            lead = len(node.text or b"") - len((node.text or b"").lstrip())
            gap = self._source[line[-1].end_byte : node.start_byte + lead] if line else b""
            if _LINE_BREAK.search(gap) and not re.search(rb"[<>]", gap.partition(b"#")[0]):
                yield line
                line = []
            line.append(node)
        yield line

    def _grouped(self, nodes: Sequence["Node"]) -> Iterator[list["Node"]]:
        """The nodes of each word. The grammar parts a word at a continued line."""
        group: list[Node] = []
        for node in nodes:
            if group and self._source[group[-1].end_byte : node.start_byte].replace(b"\\\n", b""):
                yield group
                group = []
            group.append(node)
        if group:
            yield group

    def _word(self, nodes: Sequence["Node"]) -> str:
        parts = [part for node in nodes for part in (node.children if node.type == "concatenation" else [node])]
        bare = "".join(re.sub(r"\\.", "_", _text(part)) if part.type in ("word", "number") else "_" for part in parts)
        word = "".join(map(self._part, parts))
        if bare.startswith("~"):
            is_home = word[:2] in ("~", "~/") and "HOME" in self.known
            word = self.known["HOME"] + word[1:] if is_home else UNKNOWN
        return word.partition("{")[0] + UNKNOWN if _BRACES.search(bare) else word

    def _part(self, node: "Node") -> str:
        kind, text = node.type, _text(node)
        if kind in ("word", "number") or not node.is_named:
            return re.sub(r"\\\n|\\(.)", lambda found: found[1] or "", text.lstrip())
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return _ESCAPE.sub(lambda found: codecs.decode(found[0], "unicode_escape", "replace"), text[2:-1])
        if kind in ("string", "translated_string"):
            return self._string(node if kind == "string" else node.named_children[0])
        if (found := _VARIABLE.fullmatch(text.strip())) and (name := found[1] or found[2]) in self.known:
            return self.known[name]
        if kind == "process_substitution" and text.startswith(">"):
            self._visit(node, (), UNKNOWN)
            return "/dev/fd/63"
        self._visit(node)
        return UNKNOWN

    def _string(self, node: "Node") -> str:
        pieces, position = [], node.start_byte + 1
        for child in (each for each in node.named_children if each.type != "string_content"):
            # An expansion's node may begin with the blanks before it.
            start = child.end_byte - len((child.text or b"").lstrip())
            pieces += [self._quoted(position, start), self._part(child)]
            position = child.end_byte
        return "".join([*pieces, self._quoted(position, node.end_byte - 1)])

    def _quoted(self, start: int, end: int) -> str:
        text = self._source[start:end].decode("utf-8", "replace")
        return re.sub(r'\\\n|\\([$`"\\])', lambda found: found[1] or "", text)
