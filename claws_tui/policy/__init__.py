"""What may be done: role guards, paths, permissions, classification."""
