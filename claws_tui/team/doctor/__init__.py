"""The checks of `claws doctor`, and its repairs."""
