"""What a typed line means: an address, a /command or a message. The workstation and `attach` share it."""
