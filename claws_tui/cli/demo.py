"""`claws demo`."""
