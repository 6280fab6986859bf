"""Claude Code's own teams: watching one, writing to its members, and adding tasks."""
