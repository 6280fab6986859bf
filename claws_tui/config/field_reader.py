"""Typed values from a mapping as people type it: any key style, numbers and booleans in quotes."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from claws_tui.errors import ClawsError
from claws_tui.text import one_line, plain

T = TypeVar("T")

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_TOOL = re.compile(r"[\w*.-]++(?:\([^()]*\))?")
_TOOLS = re.compile(rf"(?>(?:{_TOOL.pattern}[\s,]*+)+)")


def normalize_key(word: str) -> str:
    """Returns the form in which `maxTokens`, `max_tokens` and `MAX-TOKENS` are one key."""
    return re.sub(r"[\s_-]", "", word).lower()


class SourceText(NamedTuple):
    """Where some fields came from, for error messages: a name such as the file's path, and its text."""

    name: str
    text: str = ""

    def place_of(self, key: str, value: object = None) -> str:
        """Returns the file and line of `key`, found by searching the text, since the parsers keep no positions.

        `value` tells apart the entries of a list, which all have the same keys.
        """
        start = rf"(?<!\w){re.escape(key)}[\"']?\s*+[:=]"
        ending = ""
        if value is not None and not isinstance(value, list | Mapping):
            ending = rf"\s*+[\"']?(?i:{re.escape(str(value)[:200])})(?![\w-])"
        found = re.search(start + ending, self.text) or re.search(start, self.text)
        if not found:
            return self.name
        line = self.text.count("\n", 0, found.start()) + 1
        return f"{self.name}, line {line}"


class FieldReader:
    """A mapping with typed readers. Each returns None for an absent or null key, and refuses a wrong type."""

    def __init__(self, data: object, source: SourceText, what: str = "the file") -> None:
        if not isinstance(data, Mapping):
            raise ClawsError(f"{source.name}: {what} must be a set of keys and values.")
        self.source = source
        self.data: Mapping[str, Any] = {str(key): value for key, value in data.items()}
        self._spellings: dict[str, list[str]] = {}
        for key in self.data:
            self._spellings.setdefault(normalize_key(key), []).append(key)

    def place_of(self, key: str) -> str:
        """Returns the file and line of `key`. A missing key is placed at the start of the entry that lacks it."""
        if not self.data:
            return self.source.name
        spellings = self._spellings.get(normalize_key(key))
        written = spellings[-1] if spellings else next(iter(self.data))
        return self.source.place_of(written, self.data[written])

    def error(self, key: str, problem: str) -> ClawsError:
        written = self._spellings.get(normalize_key(key), [key])[-1]
        return ClawsError(f"{self.place_of(key)}: '{one_line(written)}' {problem}.")

    def near_misses(self, keys: Iterable[str]) -> list[tuple[str, str]]:
        """Returns each written key that is none of `keys` but nearly one of them, with that one."""
        known = {normalize_key(key): key for key in keys}
        unknown = [key for key in self.data if normalize_key(key) not in known and "." not in key and len(key) < 40]
        if not unknown:
            return []
        # Imported here to keep it out of `claws status` for a file with no unknown key.
        import difflib

        return [
            (key, known[near])
            for key in unknown
            for near in difflib.get_close_matches(normalize_key(key), known, 1, 0.85)
        ]

    def raw(self, key: str) -> Any:
        """Returns the value of `key` in any spelling, unconverted. Refuses two spellings with different values."""
        spellings = self._spellings.get(normalize_key(key))
        if not spellings:
            return None
        value = self.data[spellings[0]]
        if any(self.data[other] != value for other in spellings[1:]):
            raise self.error(key, f"is also given as '{spellings[0]}', with another value; keep one")
        return None if value in ("", "null", "~") else value

    def _wrong_type(self, key: str, expected: str) -> ClawsError:
        value = self.raw(key)
        if isinstance(value, list):
            got = "a list"
        elif isinstance(value, Mapping):
            got = "an object"
        else:
            got = f"'{value}'"
        return self.error(key, f"must be {expected}, not {one_line(got, 40)}")

    def text(self, key: str) -> str | None:
        value = self.raw(key)
        if isinstance(value, bool | list | Mapping):
            raise self._wrong_type(key, "text")
        if value is None:
            return None
        return str(value).strip() or None

    def required_text(self, key: str) -> str:
        if (value := self.text(key)) is None:
            raise self.error(key, "is required and cannot be empty")
        return value

    def flag(self, key: str) -> bool | None:
        return self.choice(key, _BOOLEANS, "true or false")

    def number(self, key: str, least: float = 0, most: float = math.inf, kind: str = "a number") -> float | None:
        if (value := self.raw(key)) is None:
            return None
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not (math.isfinite(number) and least <= number <= most):
            bounds = f"from {least:g} to {most:g}" if most < math.inf else f"of {least:g} or more"
            raise self._wrong_type(key, f"{kind} {bounds}")
        return number

    def integer(self, key: str, least: float = 0, most: float = math.inf) -> int | None:
        number = self.number(key, least, most, "a whole number")
        if number is not None and not number.is_integer():
            raise self._wrong_type(key, "a whole number")
        return None if number is None else int(number)

    def choice(self, key: str, options: Mapping[str, T], expected: str = "") -> T | None:
        if (value := self.raw(key)) is None:
            return None
        if not isinstance(value, list | Mapping):
            for word, meaning in options.items():
                if normalize_key(word) == normalize_key(str(value)):
                    return meaning
        raise self._wrong_type(key, expected or f"one of {', '.join(options)}")

    def words(self, key: str) -> tuple[str, ...] | None:
        """Reads a list of texts, or one text with commas between them. Commas inside parentheses do not split."""
        if (value := self.raw(key)) is None:
            return None
        if isinstance(value, str):
            value = re.findall(r"(?:\([^()]*\)|[^,])+", value)
        if not isinstance(value, list) or any(isinstance(item, list | Mapping) for item in value):
            raise self._wrong_type(key, "a list of texts")
        words = (plain(str(item)).strip() for item in value)
        return tuple(word for word in words if word)

    def tools(self, key: str) -> tuple[str, ...] | None:
        """Reads a list of tools. As in Claude Code, spaces separate them too."""
        if (words := self.words(key)) is None:
            return None
        tools: list[str] = []
        for word in words:
            tools += _TOOL.findall(word) if _TOOLS.fullmatch(word) else [word]
        return tuple(tools)

    def section(self, key: str) -> "FieldReader":
        """Reads a nested object. An absent one is read as empty."""
        value = self.raw(key)
        if value is not None and not isinstance(value, Mapping):
            raise self._wrong_type(key, "an object")
        return FieldReader(value or {}, self.source)

    def sections(self, key: str) -> "list[FieldReader]":
        """Reads a list of objects. An absent one is read as empty."""
        value = self.raw(key)
        if value is not None and not isinstance(value, list):
            raise self._wrong_type(key, "a list")
        return [FieldReader(item, self.source, f"each entry of '{key}'") for item in value or []]
