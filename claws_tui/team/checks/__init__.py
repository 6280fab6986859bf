"""Checking a commit: which command, where it runs, and what its verdict is worth."""
