"""The review screen: each teammate's branch as one document, to read, comment on and merge."""

from claws_tui.ui.review.screen import ReviewScreen

__all__ = ["ReviewScreen"]
