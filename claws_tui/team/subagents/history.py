"""A sub-agent's conversation, cut down and cleaned for another model or a person to read."""

import itertools
import json
import re
from collections.abc import Iterator

from claws_tui.redaction import without_secrets
from claws_tui.state import transcript
from claws_tui.state.files import Json
from claws_tui.state.folder import TeamFolder
from claws_tui.text import head_and_tail, plain

DEFAULT_LIMIT = 20
MAX_LIMIT = 100
MAX_ENTRY_CHARACTERS = 2000
MAX_CHARACTERS = 40_000

_BLOCKS = r"(?:\w+:)?(?:think(?:ing)?|tool_calls?|tool_use|function_calls?|function_results?|invoke)"
_MARKUP = re.compile(
    rf"<({_BLOCKS})\b[^>]*>.*?(?:</\1>|\Z)|</{_BLOCKS}>|<[|｜][^<>\n]{{1,60}}[|｜]>"
    r"|\[/?INST\]|\[Tool (?:Call|Result)[^\]]*\]",
    re.DOTALL | re.IGNORECASE,
)
_WRAPPED = re.compile(r'<(message|notice|report)(?: from="([^"]*)")?[^>\n]*>\n(.*)\n</\1>', re.DOTALL)


def clean(text: str) -> str:
    text = without_secrets(_MARKUP.sub("", plain(text)))
    return head_and_tail(text.strip(), MAX_ENTRY_CHARACTERS)


def _unwrapped(text: str) -> str:
    """Under its sender's name, without the wrapper that is there for the sub-agent's model."""
    if not (found := _WRAPPED.fullmatch(text)):
        return f"user: {clean(text)}"
    wrapper, sender, words = found.groups()
    # A report opens with a line that tells the model how to take it.
    words = words.partition("\n")[2] if wrapper == "report" else words
    return f"{sender or wrapper}: {clean(words)}"


def _lines(entry: Json, include_tools: bool) -> Iterator[str]:
    kind, content = entry.get("type"), entry.get("content")
    if kind == "user":
        yield from map(_unwrapped, (block["text"] for block in content or () if block.get("type") == "text"))
    if kind == "assistant" and (text := clean(transcript.text_of(content))):
        yield f"assistant: {text}"
    if include_tools and kind == "assistant":
        for block in content or ():
            if block.get("type") == "tool_use":
                yield f"tool call: {block['name']} {clean(json.dumps(block['input'], ensure_ascii=False))}"
    if include_tools and kind == "tool_result":
        yield f"tool result: {clean(transcript.text_of(content))}"


def history(team: TeamFolder, name: str, limit: int | None = None, include_tools: bool = False) -> str:
    """The last `limit` entries, oldest first, without thinking, stray markup or what looks like a credential."""
    entries = transcript.own_entries_backwards(team, name)
    newest_first = (line for entry in entries for line in reversed(list(_lines(entry, include_tools))))
    kept, room = [], MAX_CHARACTERS
    for line in itertools.islice(newest_first, max(1, min(limit or DEFAULT_LIMIT, MAX_LIMIT))):
        if (room := room - len(line)) < 0:
            break
        kept.append(line)
    return "\n\n".join(reversed(kept)) or "(nothing yet)"
