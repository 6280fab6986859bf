"""`claws merge` and `claws undo`."""
