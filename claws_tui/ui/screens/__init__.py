"""The full screens besides the main one. Each is imported when it is first opened."""
