"""One agent: its loop, prompts and log."""
