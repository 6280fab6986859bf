"""A sub-agent's conversation, cut down and cleaned for another model or a person to read."""

import itertools
import json
import re
from collections.abc import Iterator

from claws_tui.redaction import without_secrets
from claws_tui.state import transcript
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
    """Returns the text shortened, and without markup, escapes or secrets."""
    text = without_secrets(_MARKUP.sub("", plain(text)))
    return head_and_tail(text.strip(), MAX_ENTRY_CHARACTERS)


def _unwrapped(text: str) -> str:
    """Returns a message under its sender's name, without the wrapper that is there for the sub-agent's model."""
    if not (found := _WRAPPED.fullmatch(text)):
        return f"user: {clean(text)}"
    wrapper, sender, words = found.groups()
    # A report opens with a line that tells the model how to take it.
    words = words.partition("\n")[2] if wrapper == "report" else words
    return f"{sender or wrapper}: {clean(words)}"


def _lines_backwards(team: TeamFolder, name: str, include_tools: bool) -> Iterator[str]:
    # Imported here to keep msgspec out of the first frame.
    from claws_tui.state.transcript_entries import AssistantEntry, ToolResultEntry, UserEntry, own_entries_backwards

    for entry in own_entries_backwards(team, name):
        match entry:
            case UserEntry():
                yield from (_unwrapped(each["text"]) for each in reversed(entry.content) if each.get("type") == "text")
            case AssistantEntry():
                for block in reversed(entry.content):
                    if include_tools and block.get("type") == "tool_use":
                        yield f"tool call: {block['name']} {clean(json.dumps(block['input'], ensure_ascii=False))}"
                if text := clean(transcript.text_of(entry.content)):
                    yield f"assistant: {text}"
            case ToolResultEntry() if include_tools:
                yield f"tool result: {clean(transcript.text_of(entry.content))}"


def history(team: TeamFolder, name: str, limit: int | None = None, include_tools: bool = False) -> str:
    """Returns the last `limit` entries, oldest first, without thinking, stray markup or likely credentials."""
    newest_first = _lines_backwards(team, name, include_tools)
    kept = []
    room = MAX_CHARACTERS
    for line in itertools.islice(newest_first, max(1, min(limit or DEFAULT_LIMIT, MAX_LIMIT))):
        room -= len(line)
        if room < 0:
            break
        kept.append(line)
    return "\n\n".join(reversed(kept)) or "(nothing yet)"
