"""Converts frozen dataclasses to and from JSON, checking each value against its annotation."""

import contextlib
import dataclasses
import enum
import functools
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from claws_tui.state.atomic_io import Json

R = TypeVar("R")
Convert = Callable[[Any], Any]


def encode(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if hasattr(value, "__dataclass_fields__"):
        return {name: encode(getattr(value, name)) for name in value.__dataclass_fields__}
    return value


def decode(kind: type[R], raw: Any, *, lenient: bool = False) -> R:
    """Returns the record that `raw` holds.

    Raises ValueError for a value that does not fit. With `lenient`, such a field takes its default instead.
    """
    if not isinstance(raw, dict):
        raise ValueError("not an object")
    values = {}
    for name, convert in _converters(typing.cast(type, kind)):
        if (value := raw.get(name)) is not None:
            try:
                values[name] = convert(value)
            except ValueError:
                if not lenient:
                    raise
    try:
        return kind(**values)
    except TypeError as error:
        raise ValueError(str(error)) from error


def decode_each(kind: type[R], raws: Iterable[Json]) -> Iterator[R]:
    """Yields the records that can be decoded leniently, and skips the rest."""
    for raw in raws:
        with contextlib.suppress(ValueError):
            yield decode(kind, raw, lenient=True)


def prepare(*kinds: type) -> None:
    """Analyses these record types now. That would otherwise happen at each one's first use."""
    for kind in kinds:
        _converters(kind)


@functools.cache
def _converters(kind: type) -> list[tuple[str, Convert]]:
    return [(field.name, _converter(field.type)) for field in dataclasses.fields(kind)]


def _converter(hint: Any) -> Convert:
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if hint is Any:
        return lambda value: value
    if origin in (types.UnionType, typing.Union):
        return _converter(arguments[0])
    if origin is tuple:
        item = _converter(arguments[0])
        return lambda value: tuple(map(item, _expect(value, list)))
    if origin is dict:
        entry = _converter(arguments[1])
        return lambda value: {key: entry(inner) for key, inner in _expect(value, dict).items()}
    if dataclasses.is_dataclass(hint):
        return functools.partial(decode, typing.cast(type, hint))
    if issubclass(hint, enum.Enum):
        return typing.cast(Convert, hint)
    if hint is str:
        return lambda value: str(value) if type(value) is int else _expect(value, str)
    if hint in (int, float):
        return lambda value: hint(_finite(value))
    return lambda value: _expect(value, hint)


def _finite(value: Any) -> Any:
    if not abs(_expect(value, int | float)) < 1e18:
        raise ValueError("not a finite number")
    return value


def _expect(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"expected {kind}")
    return value
