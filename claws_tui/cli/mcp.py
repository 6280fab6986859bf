"""`claws mcp`."""
