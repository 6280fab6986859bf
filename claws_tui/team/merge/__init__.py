"""Landing teammates' work, and taking it back."""
