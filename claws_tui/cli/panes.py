"""Commands that show one agent: `logs`, `attach` and `tmux`."""
