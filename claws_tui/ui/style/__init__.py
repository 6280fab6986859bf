"""Themes, and text in their colors."""
