"""What runs an agent's turns."""
