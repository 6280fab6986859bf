"""The actions, and the keys that they are bound to."""
