"""Work on recordings: replay, proposing a config, and tuning."""
