"""An agent's process: waiting, taking turns and exiting."""
