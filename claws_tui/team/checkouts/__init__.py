"""The files that each agent works on: worktrees, their environments, and committing what is in them."""
