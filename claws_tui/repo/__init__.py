"""Git: worktrees, merging, undo."""
