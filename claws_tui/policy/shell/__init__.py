"""Reading a shell command, to learn what it would do."""
