"""Sub-agents: background runs that report back to whoever started them."""
