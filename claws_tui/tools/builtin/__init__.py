"""The tools themselves. `registry.py`, one folder up, lists these modules."""
