"""The footer: the keys that work now, as many as fit."""

from collections.abc import Mapping

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from claws_tui.ui.actions import BY_ID
from claws_tui.ui.keys import character_of, key_name
from claws_tui.ui.look import KEY, MUTED, spread

GAP = "  "
# These keep their place at the right, however narrow the terminal.
_PINNED = ("app.help", "app.leave")
_ORDER = {action_id: place for place, action_id in enumerate(BY_ID)}


class KeyBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        """`labels` gives other words for some binding ids."""
        super().__init__()
        self.labels = dict(labels or {})
        self._shown: list[tuple[str, str, str]] = []
        self._places: list[tuple[range, str]] = []
        self._due = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.look_again())
        self.look_again()

    def look_again(self) -> None:
        """Asking which bindings are active is slow, and one change calls this several times."""
        if not self._due:
            self._due = self.call_later(self._read_bindings)

    def _read_bindings(self) -> None:
        self._due = False
        focused = self.screen.focused
        found: dict[str, tuple[int, Binding]] = {}
        for key, (node, binding, enabled, _) in self.screen.active_bindings.items():
            typed = focused and node is not focused and focused.check_consume_key(key, character_of(key))
            if enabled and not typed and (binding.show or binding.id in self.labels):
                # The message box's own keys come first, and a log's come after the screen's.
                own_place = -1 if focused and focused.check_consume_key("a", "a") else len(_ORDER)
                found.setdefault(binding.id or binding.action, (_ORDER.get(binding.id or "", own_place), binding))
        ordered = sorted(found.items(), key=lambda entry: entry[1][0])
        shown = [(name, each.key, self.labels.get(name, each.description)) for name, (_, each) in ordered]
        if shown != self._shown:
            self._shown = shown
            self.refresh()

    def render(self) -> Content:
        width = self.size.width
        hints = [
            (name, key, Content.assemble((key_name(key), KEY), " ", (label[:1].lower() + label[1:], MUTED)))
            for name, key, label in self._shown
        ]
        pinned = [(key, hint) for name, key, hint in hints if name in _PINNED or name == "dialog.close"]
        right = Content(GAP).join(hint for _, hint in pinned)
        room, kept = width - right.cell_length, []
        for _, key, hint in hints:
            if all(key != other for other, _ in pinned) and hint.cell_length + len(GAP) <= room:
                room -= hint.cell_length + len(GAP)
                kept.append((key, hint))
        self._places = []
        for x, group in ((0, kept), (width - right.cell_length, pinned)):
            for key, hint in group:
                self._places.append((range(x, x + hint.cell_length), key))
                x += hint.cell_length + len(GAP)
        return spread(Content(GAP).join(hint for _, hint in kept), right, width)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for place, key in self._places:
            if offset is not None and offset.x in place:
                self.app.simulate_key(key)
