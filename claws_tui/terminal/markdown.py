"""Light Markdown for the model's replies. Each line is styled by itself, since a pane can start at any."""

import functools
import re
from collections.abc import Iterator

from claws_tui.terminal.lines import GREEN, Line, Span, TextStyle, line_of

_REPLY = TextStyle(GREEN)
_FENCED = TextStyle(GREEN, code=True)
_HEADING = re.compile(r"#{1,6} +(?=\S)")
_BULLET = re.compile(r"^( *)[-*+] (?=\S)")
_FENCE = re.compile(r" *(?:`{3,}[^`]*|~~~.*)")
_RULE = re.compile(r" *(?:-{3,}|\*{3,})")
# Underscores are left alone: in a programmer's prose they are nearly always part of a name.
_INLINE = re.compile(
    r"(?<!`)(?P<ticks>`{1,2})(?P<code>[^`]{1,500})(?P=ticks)"
    r"|(?<![\w*/])\*\*(?P<bold>[^\s*/](?:[^*]{0,500}[^\s*])?)\*\*(?![A-Za-z0-9])"
    r"|(?<![\w*/.])\*(?P<italic>\w(?:[^*`]{0,500}[\w.!?])?)\*(?![\w*/.]\w)"
)


@functools.lru_cache(maxsize=1024)
def styled(line: Line) -> Line:
    """Returns `line` with its Markdown applied, if it is from a reply of the model.

    A reply is green from the first column. A command's green, or a diff's, comes after an indent.
    """
    style = line.spans[0][1] if len(line.spans) == 1 else None
    if style in (_REPLY, _FENCED) and (_FENCE.fullmatch(line.text) or (style == _REPLY and _RULE.fullmatch(line.text))):
        spans: Iterator[Span] = iter([(line.text, TextStyle(dim=True))])
    elif style != _REPLY:
        return line
    elif heading := _HEADING.match(line.text):
        spans = _inline(line.text[heading.end() :], _REPLY._replace(bold=True, underline=True))
    else:
        spans = _inline(_BULLET.sub(r"\1• ", line.text), _REPLY)
    return line_of(spans)._replace(continues=line.continues)


def _inline(text: str, style: TextStyle) -> Iterator[Span]:
    position = 0
    for found in _INLINE.finditer(text):
        yield text[position : found.start()], style
        if found["code"]:
            yield found["code"], style._replace(code=True)
        elif found["bold"]:
            yield from _inline(found["bold"], style._replace(bold=True))
        else:
            yield found["italic"], style._replace(italic=True)
        position = found.end()
    yield text[position:], style
