"""`claws attach` and `claws logs --follow`: one agent in a plain terminal."""
