"""What a typed line means: an address, a /command or a message."""
