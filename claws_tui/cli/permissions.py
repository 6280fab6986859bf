"""Commands that answer requests for permission, and `claws trust`."""
