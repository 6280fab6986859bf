"""Checking the `keys` setting."""

import importlib
import re
from collections.abc import Mapping

from textual.binding import Binding
from textual.keys import Keys, _character_to_key

from claws_tui.text import one_line
from claws_tui.ui.actions import ACTIONS, BY_ID, MAIN_SCOPES
from claws_tui.ui.keys import SHORT_NAMES, is_printable, key_name, keys_of

_NAMED = {key.value for key in Keys}


def widget_bindings(review: bool) -> dict[str, list[Binding]]:
    """The keys that widgets and the review screen bind for themselves, by where they work."""
    from textual.dom import DOMNode

    from claws_tui.ui import log_view, message_box

    places = {"In a pane's log": log_view.__name__, "In the message box": message_box.__name__}
    if review:
        places["Review screen"] = importlib.import_module("claws_tui.ui.review").__name__
    kinds: list[type[DOMNode]] = [DOMNode]
    for kind in kinds:
        kinds += kind.__subclasses__()
    kinds.sort(key=lambda kind: (kind.__module__, kind.__name__))
    found: dict[str, list[Binding]] = {}
    for place, module in places.items():
        declared = (each for kind in kinds if kind.__module__.startswith(module) for each in kind.BINDINGS)
        own = {each.id: each for each in declared if isinstance(each, Binding) and each.id and each.id not in BY_ID}
        found[place] = [each for each in own.values() if each.id not in _ids(found)]
    return found


def _ids(places: Mapping[str, list[Binding]]) -> set[str | None]:
    return {binding.id for bindings in places.values() for binding in bindings}


def _key(written: str) -> str:
    """Textual's name for a key, which may be written as the footer shows it."""
    key = written.strip()
    *modifiers, last = key.lower().split("+") if len(key) > 1 else [key]
    last = next((name for name, short in SHORT_NAMES.items() if short == last), last)
    return "+".join([*modifiers, _character_to_key(last) if len(last) == 1 else last])


def _is_key(key: str) -> bool:
    last = re.sub(r"^((ctrl|alt|shift|super)\+)*", "", key)
    return bool(last) and (last in _NAMED or is_printable(last))


def checked(chosen: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The part of the setting that can be used, and what is wrong with the rest."""
    keymap, problems = {}, []
    others = _ids(widget_bindings(review=True)) if set(chosen) - set(BY_ID) else set()
    for action_id, written in chosen.items():
        keys = [_key(each) for each in ([written] if written == "," else written.split(","))]
        if action_id not in BY_ID and action_id not in others:
            problems.append(f"keys: there is no action '{one_line(action_id, 40)}'. The help screen lists the ids.")
        elif not all(map(_is_key, keys)):
            problems.append(f"keys: '{one_line(written, 40)}' is not a key. Write one such as x, ctrl+x or f5.")
        else:
            keymap[action_id] = ",".join(keys)
    main = [action.id for action in ACTIONS if action.scope in MAIN_SCOPES]
    for action_id in (each for each in main if each in keymap):
        for digit in filter(str.isdigit, keys_of(action_id, keymap)):
            problems.append(f"keys: {digit} is both {action_id} and a pane's number. Give it another key.")
        for other in (each for each in main if each != action_id and (each not in keymap or each < action_id)):
            for key in sorted(set(keys_of(action_id, keymap)) & set(keys_of(other, keymap))):
                problems.append(f"keys: {key_name(key)} is both {action_id} and {other}. Give one of them another key.")
    return keymap, problems
