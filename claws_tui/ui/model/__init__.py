"""What the workstation knows of a team, and how it is kept current."""
