"""The history of goals, and the screens with one goal's diff and logs."""
