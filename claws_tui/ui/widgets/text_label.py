"""A label for styled text."""

from textual.content import Content
from textual.widgets import Static


class TextLabel(Static):
    """Text that is repainted only when it has changed, and takes no room while it is empty."""

    def __init__(self, text: Content | None = None, *, id: str | None = None, classes: str | None = None) -> None:
        self.text = text or Content()
        super().__init__(self.text, markup=False, id=id, classes=classes)
        self.display = bool(self.text)

    def show(self, text: Content, *, layout: bool = True) -> None:
        if not text.is_same(self.text):
            self.text = text
            self.display = bool(text)
            self.update(text, layout=layout)
