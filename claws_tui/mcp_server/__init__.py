"""`claws mcp`: the team tools, served to any MCP client."""
