"""claws' own agent loop."""
