"""The footer: the keys that work now, as many as fit."""

from collections.abc import Mapping

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from claws_tui.ui.keys.actions import BY_ID
from claws_tui.ui.keys.bindings import character_of, key_name
from claws_tui.ui.style.content import spread
from claws_tui.ui.style.theme import KEY, MUTED

GAP = "  "
# These keep their place at the right, however narrow the terminal.
_PINNED = ("app.help", "app.leave")


class Footer(Widget):
    ALLOW_SELECT = False

    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        """`labels` replaces the labels of some actions, by id."""
        super().__init__()
        self.labels = dict(labels or {})
        self._shown: list[tuple[str, str, str]] = []
        self._places: list[tuple[range, str]] = []
        self._due = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh_view())
        self.refresh_view()

    def refresh_view(self) -> None:
        """Schedules one update. Reading the active bindings is slow, and one change calls this several times."""
        if not self._due:
            self._due = self.call_later(self._read_bindings)

    def _read_bindings(self) -> None:
        self._due = False
        focused = self.screen.focused
        found: dict[str, Binding] = {}
        for key, (node, binding, enabled, _) in self.screen.active_bindings.items():
            is_text = focused and node is not focused and focused.check_consume_key(key, character_of(key))
            if binding.id and enabled and not is_text and (binding.show or binding.id in self.labels):
                found.setdefault(binding.id, binding)
        shown = [
            (action_id, found[action_id].key, self.labels.get(action_id, found[action_id].description))
            for action_id in BY_ID
            if action_id in found
        ]
        if shown != self._shown:
            self._shown = shown
            self.refresh()

    def render(self) -> Content:
        width = self.size.width
        hints = [
            (name, key, Content.assemble((key_name(key), KEY), " ", (label, MUTED))) for name, key, label in self._shown
        ]
        pinned = [(key, hint) for name, key, hint in hints if name in _PINNED or name == "dialog.close"]
        right = Content(GAP).join(hint for _, hint in pinned)
        room = width - right.cell_length
        kept = []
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
