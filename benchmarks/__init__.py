"""Speed and size, measured on real processes against an instant model on loopback. Run `scripts/benchmark`."""
