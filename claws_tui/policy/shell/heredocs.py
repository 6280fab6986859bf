"""Here-documents. The grammar misses commands in their bodies, and trips on much that may follow `<<EOF` on its line.

So each is taken out of the command, and a plain redirect from a made-up file takes its place.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from claws_tui.policy.shell.argv import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DOCUMENTS = 100

_OPENING = re.compile(rb"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)""")
_REST_OF_LINE = re.compile(rb"""(?>(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|\\.|[ \t]\#[^\n]*+|[^\n])*)\n?""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\\.|`((?>(?:[^`\\]|\\.)*))`?|\$\((?!\()", re.DOTALL)
_BRACKET = re.compile(r"""'[^']*+'|\\.|[()]""", re.DOTALL)
_EXPANSION = re.compile(r"\\([$`\\])|\$\w+|\$[({][^)}]*+.?|`[^`]*+`?")


@dataclass(frozen=True)
class Heredoc:
    body: str
    # With a quoted delimiter nothing in the body is expanded.
    is_literal: bool

    @property
    def text(self) -> str:
        """Returns the body as the program reads it, with UNKNOWN for each expansion."""
        if self.is_literal:
            return self.body
        return _EXPANSION.sub(lambda found: found[1] or UNKNOWN, self.body)

    def commands(self) -> Iterator[str]:
        """Yields the command of each substitution in the body."""
        if self.is_literal:
            return
        position = 0
        while found := _SUBSTITUTION.search(self.body, position):
            position = found.end()
            if found[0] == "$(":
                position = self._closing_bracket(position)
                yield self.body[found.end() : position]
            elif found[1]:
                yield found[1]

    def _closing_bracket(self, start: int) -> int:
        depth = 1
        for found in _BRACKET.finditer(self.body, start):
            if found[0] == "(":
                depth += 1
            elif found[0] == ")":
                depth -= 1
            if depth == 0:
                return found.start()
        return len(self.body)


def _first_opening(source: bytes, root: "Node") -> re.Match[bytes] | None:
    """Returns the first `<<DELIMITER` that opens a here-document, as opposed to being quoted or a shift."""
    for found in re.finditer(rb"(?<!<)<<(?!<)", source):
        node = root.descendant_for_byte_range(found.start(), found.end())
        if node and node.type in ("<<", "<<-") and node.parent and node.parent.type != "binary_expression":
            return _OPENING.match(source, found.start())
    return None


def _take_out(source: bytes, opening: re.Match[bytes], name: str) -> tuple[bytes, Heredoc]:
    """Returns `source` with a redirect from `name` in place of the here-document at `opening`, and that document."""
    strips_tabs, written_delimiter = opening.groups()
    delimiter = re.sub(rb"""['"\\]""", b"", written_delimiter)
    rest_of_line = _REST_OF_LINE.match(source, opening.end())
    body_start = rest_of_line.end() if rest_of_line else len(source)
    indent = rb"\t*" if strips_tabs else b""
    # Inside a substitution, bash also ends the body at `EOF)`.
    closing_line = re.compile(rb"^%s%s(?:\n|\Z|(?=\)))" % (indent, re.escape(delimiter)), re.MULTILINE)
    closing = closing_line.search(source, body_start)
    body_end, after = closing.span() if closing else (len(source), len(source))
    heredoc = Heredoc(source[body_start:body_end].decode("utf-8", "replace"), delimiter != written_delimiter)
    redirect = f"<{name} ".encode()
    return source[: opening.start()] + redirect + source[opening.end() : body_start] + source[after:], heredoc


def extract(source: bytes, parse: Callable[[bytes], "Node"]) -> tuple[bytes, dict[str, Heredoc], "Node"]:
    """Returns the command without its here-documents, those by their made-up names, and the tree of what is left."""
    heredocs: dict[str, Heredoc] = {}
    root = parse(source)
    while opening := _first_opening(source, root):
        if len(heredocs) == MAX_DOCUMENTS:
            # `read_script` refuses this as it does a command that is nested too deeply.
            raise RecursionError
        name = f"/dev/here-document/{len(heredocs)}"
        source, heredocs[name] = _take_out(source, opening, name)
        root = parse(source)
    return source, heredocs, root
