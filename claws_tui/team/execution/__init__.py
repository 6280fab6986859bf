"""Running and ending processes for an agent."""
