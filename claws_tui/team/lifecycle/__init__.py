"""Starting, pausing and stopping agents and teams."""
