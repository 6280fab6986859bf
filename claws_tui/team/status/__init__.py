"""Views of a team, and the check of its health."""
