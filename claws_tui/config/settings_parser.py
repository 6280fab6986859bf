"""Reading the declared settings from one file or one set of flags."""

import functools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from claws_tui.config.enums import MODES
from claws_tui.config.field_reader import FieldReader
from claws_tui.config.setting_spec import Setting


def read_values(top: FieldReader, declared: Mapping[str, Setting]) -> dict[str, Any]:
    """Returns the value of each setting that `top` gives, under the setting's name in `declared`."""
    values: dict[str, Any] = {}
    # `"permissions": "ask"` is short for `"permissions": {"defaultMode": "ask"}`.
    mode_only = isinstance(top.raw("permissions"), str)
    if mode_only:
        values["permission_mode"] = top.choice("permissions", MODES)
    for name, setting in declared.items():
        *parents, leaf = setting.key.split(".")
        if mode_only and parents == ["permissions"]:
            continue
        value = setting.read(functools.reduce(FieldReader.section, parents, top), leaf)
        if value is None and parents:
            # A nested key may also be written flat, with its dots.
            value = setting.read(top, setting.key)
        if value is not None:
            values[name] = value
    return values


def misspelling_warnings(fields: FieldReader, keys: Collection[str], prefix: str = "") -> Iterator[str]:
    """Yields a warning for each key that is nearly one of `keys`. thClaws shares these files, so others pass."""
    ours = dict.fromkeys(key.removeprefix(prefix).split(".")[0] for key in keys if key.startswith(prefix))
    for written, near in fields.near_misses(ours):
        yield f"{fields.place_of(written)}: '{written}' is ignored. Did you mean '{near}'?"
    for word in ours:
        if prefix + word not in keys and isinstance(fields.raw(word), Mapping):
            yield from misspelling_warnings(fields.section(word), keys, f"{prefix}{word}.")
