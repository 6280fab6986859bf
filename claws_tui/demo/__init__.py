"""The scripted tour."""
