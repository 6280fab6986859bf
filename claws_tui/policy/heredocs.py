"""Here-documents. The grammar misses commands in their bodies, and trips on much that may follow `<<EOF` on its line.

So each is lifted out, and a plain redirect from a made-up file takes its place.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from claws_tui.policy.words import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DOCUMENTS = 100

_OPENING = re.compile(rb"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)""")
_REST_OF_LINE = re.compile(rb"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[ \t]\#[^\n]*+|[^\n])*+\n?""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\\.|`((?:[^`\\]|\\.)*+)`?|\$\((?!\()", re.DOTALL)
_BRACKET = re.compile(r"""'[^']*+'|\\.|[()]""", re.DOTALL)
_EXPANSION = re.compile(r"\\([$`\\])|\$\w+|\$[({][^)}]*+.?|`[^`]*+`?")


@dataclass(frozen=True)
class Document:
    body: str
    # With a quoted delimiter nothing in the body is expanded.
    is_literal: bool

    @property
    def text(self) -> str:
        return self.body if self.is_literal else _EXPANSION.sub(lambda found: found[1] or UNKNOWN, self.body)

    def commands(self) -> Iterator[str]:
        position = 0
        while not self.is_literal and (found := _SUBSTITUTION.search(self.body, position)):
            position = found.end()
            if found[0] == "$(":
                position = self._closing(position)
                yield self.body[found.end() : position]
            elif found[1]:
                yield found[1]

    def _closing(self, start: int) -> int:
        depth = 1
        for found in _BRACKET.finditer(self.body, start):
            if not (depth := depth + (found[0] == "(") - (found[0] == ")")):
                return found.start()
        return len(self.body)


def _first_opening(source: bytes, root: "Node") -> re.Match[bytes] | None:
    for found in re.finditer(rb"(?<!<)<<(?!<)", source):
        node = root.descendant_for_byte_range(found.start(), found.end())
        if node and node.type in ("<<", "<<-") and node.parent and node.parent.type != "binary_expression":
            return _OPENING.match(source, found.start())
    return None


def lift_out(source: bytes, parse: Callable[[bytes], "Node"]) -> tuple[bytes, dict[str, Document], "Node"]:
    """The command without its here-documents, those by their made-up names, and the tree of what is left."""
    documents: dict[str, Document] = {}
    while opening := _first_opening(source, root := parse(source)):
        if len(documents) == MAX_DOCUMENTS:
            raise RecursionError
        delimiter, rest = re.sub(rb"""['"\\]""", b"", opening[2]), _REST_OF_LINE.match(source, opening.end())
        start = rest.end() if rest else len(source)
        # Inside a substitution, bash also ends the body at `EOF)`.
        closing = re.compile(rb"^%s%s(?:\n|\Z|(?=\)))" % (rb"\t*" * len(opening[1]), re.escape(delimiter)), re.M)
        end, after = found.span() if (found := closing.search(source, start)) else (len(source), len(source))
        name = f"/dev/here-document/{len(documents)}"
        documents[name] = Document(source[start:end].decode("utf-8", "replace"), delimiter != opening[2])
        source = b"%s<%s %s%s" % (
            source[: opening.start()],
            name.encode(),
            source[opening.end() : start],
            source[after:],
        )
    return source, documents, root
