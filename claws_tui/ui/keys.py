"""Bindings made from the table of actions, and the names of keys."""

from collections.abc import Mapping

from textual.binding import Binding, BindingType
from textual.keys import format_key, key_to_character

from claws_tui.ui.actions import ACTIONS, BY_ID, MAIN_SCOPES, Action

_SHORT_NAMES = {
    "escape": "esc",
    "left": "←",
    "right": "→",
    "up": "↑",
    "down": "↓",
    "pageup": "pgup",
    "pagedown": "pgdn",
}
# The focused widget has the first say on these.
_WIDGET_KEYS = {*_SHORT_NAMES, "home", "end", "enter", "tab", "shift+tab", "shift+up", "shift+down", "ctrl+c"}


def bindings(*names: str, keymap: Mapping[str, str] | None = None) -> list[BindingType]:
    """For these scopes or ids. Each runs the method `action_NAME`; the main screen's run `action_do(ID)`."""
    return [
        Binding(
            key,
            f"do('{action.id}')" if action.scope in MAIN_SCOPES else action.name,
            action.label or action.help,
            show=bool(action.label),
            priority=_is_immediate(action, key),
            id=action.id,
        )
        for action in ACTIONS
        if action.scope in names or action.id in names
        for key in keys_of(action.id, keymap or {})
    ]


def _is_immediate(action: Action, key: str) -> bool:
    """Whether the action is done before the next key is looked at.

    Over a slow link keys arrive in bursts, and those meant for the form that `n` opens must not be taken as commands.
    Textual leaves such a key to a text field that has the focus, but only where it knows the key's character.
    """
    left_to_a_field = not is_printable(key) or key_to_character(key) is not None
    return action.priority or (key not in _WIDGET_KEYS and left_to_a_field)


def keys_of(action_id: str, keymap: Mapping[str, str]) -> list[str]:
    return keymap.get(action_id, BY_ID[action_id].keys).split(",")


def character_of(key: str) -> str | None:
    """What the key types, if anything."""
    if key in _WIDGET_KEYS or "+" in key:
        return None
    character = key_to_character(key) or format_key(key)
    return character if len(character) == 1 and character.isprintable() else None


def is_printable(key: str) -> bool:
    return character_of(key) is not None


def key_name(key: str) -> str:
    *modifiers, last = key.split("+")
    return "+".join([*modifiers, _SHORT_NAMES.get(last) or (character_of(last) or "").strip() or last])
