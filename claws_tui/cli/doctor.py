"""`claws doctor`."""
