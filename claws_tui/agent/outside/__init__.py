"""Other programs: external agents over ACP, and MCP in both directions. Each library is loaded only when used."""
