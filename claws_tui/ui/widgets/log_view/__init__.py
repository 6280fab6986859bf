"""The widget that shows one log."""
