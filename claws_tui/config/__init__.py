"""Files that people write: settings, agent definitions, team files."""
