"""Writing a tool's input schema briefly, and holding a model's input to it."""

import json
from typing import Any

from claws_tui.config.fields import fold
from claws_tui.errors import ClawsError
from claws_tui.state.files import Json
from claws_tui.text import one_line


def _described(kind: str, description: str) -> Json:
    return {"type": kind} | ({"description": description} if description else {})


def text(description: str = "", *choices: str) -> Json:
    return _described("string", description) | ({"enum": list(choices)} if choices else {})


def number(description: str = "") -> Json:
    return _described("integer", description) | {"minimum": 0}


def flag(description: str = "") -> Json:
    return _described("boolean", description)


def many(item: Json, description: str = "") -> Json:
    return _described("array", description) | {"items": item}


def inputs(*required: str, **properties: Json) -> Json:
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def conform(schema: Json, value: Any, name: str = "The input") -> Any:
    """`value` as `schema` describes it. Models write 3 for "3" and the like, which is taken as meant."""
    kind = schema.get("type")
    if isinstance(value, str) and kind in ("array", "object", "integer", "boolean"):
        try:
            value = json.loads(value.lower() if kind == "boolean" else value)
        except (ValueError, RecursionError):
            value = [value] if kind == "array" and value else value
    if kind == "object" and isinstance(value, dict):
        known = schema.get("properties", {})
        # Dropping `blockedBy`, which is Claude Code's spelling, would let the task start too early.
        spellings = {fold(key): key for key in known}
        value = {spellings.get(fold(key), key): item for key, item in value.items()} | value
        if missing := [key for key in schema.get("required", ()) if value.get(key) is None]:
            raise ClawsError(f"{name} lacks {', '.join(missing)}. Call the tool again with every required field.")
        return {key: conform(known[key], item, key) for key, item in value.items() if key in known and item is not None}
    if kind == "array" and not isinstance(value, dict):
        items = value if isinstance(value, list) else [value]
        return [conform(schema["items"], item, f"An entry of {name}") for item in items if item != ""]
    if kind == "string" and type(value) in (str, int):
        choices = schema.get("enum")
        if not choices:
            return str(value)
        if found := [choice for choice in choices if fold(choice) == fold(str(value))]:
            return found[0]
        raise ClawsError(f"{name} must be one of {', '.join(choices)}, not '{one_line(str(value), 40)}'.")
    if kind == "integer" and type(value) in (int, float) and 0 <= value < 1e15:
        return int(value)
    if kind == "boolean" and isinstance(value, bool):
        return value
    expected = "a whole number of 0 or more" if kind == "integer" else f"of type {kind}"
    raise ClawsError(f"{name} must be {expected}, not {one_line(json.dumps(value), 40)}.")
