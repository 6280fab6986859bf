"""What the main screen's actions do: `team.merge` is `merge` in team.py. Each imports its dialog when it is used."""
