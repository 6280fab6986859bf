"""Bindings made from the table of actions, and the names of keys."""

from collections.abc import Mapping

from textual.binding import Binding, BindingType
from textual.keys import format_key, key_to_character

from claws_tui.ui.keys.actions import ACTIONS, BY_ID, MAIN_SCOPES

_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
SHORT_NAMES = _ARROWS | {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


def bindings(*names: str, keymap: Mapping[str, str] | None = None) -> list[BindingType]:
    """Returns the bindings of these scopes or ids.

    Each runs the method `action_NAME` of its widget or screen, except the main screen's, which run `action_do(ID)`.
    """
    return [
        Binding(
            ",".join(keys_of(action.id, keymap or {})),
            f"do('{action.id}')" if action.scope in MAIN_SCOPES else action.runs or action.name,
            action.label or action.help,
            show=bool(action.label),
            priority=action.priority,
            id=action.id,
        )
        for action in ACTIONS
        if (action.scope in names or action.id in names) and (keymap or {}).get(action.id) != ""
    ]


def keys_of(action_id: str, keymap: Mapping[str, str]) -> list[str]:
    """Returns Textual's names of the keys that run an action."""
    return keymap.get(action_id, BY_ID[action_id].keys).split(",")


def first_key_name(action_id: str, keymap: Mapping[str, str]) -> str:
    """Returns the name to show for an action's first key."""
    return key_name(keys_of(action_id, keymap)[0])


def character_of(key: str) -> str | None:
    """Returns the character that a key types, if any."""
    if key in (*SHORT_NAMES, "enter", "") or "+" in key:
        return None
    character = key_to_character(key) or format_key(key)
    return character if len(character) == 1 and character.isprintable() else None


def is_printable(key: str) -> bool:
    return character_of(key) is not None


def key_name(key: str) -> str:
    """Returns the short name that the screen shows for a key, such as `esc` or `ctrl+p`."""
    *modifiers, last = key.split("+")
    return "+".join([*modifiers, SHORT_NAMES.get(last) or (character_of(last) or "").strip() or last])
