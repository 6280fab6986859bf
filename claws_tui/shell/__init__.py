"""Running a command: process groups, sandbox, hooks."""
