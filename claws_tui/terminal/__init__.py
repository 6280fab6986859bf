"""Log bytes to styled lines."""
