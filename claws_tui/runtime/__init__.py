"""The supervisor, its launchers and its timers."""
