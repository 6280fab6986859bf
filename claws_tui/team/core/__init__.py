"""What every operation needs: settings, the supervisor, mail and classification levels."""
