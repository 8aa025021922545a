"""From recordings to a config: what to read, what to learn, and a check on held-out data."""
