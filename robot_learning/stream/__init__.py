"""From values to rows: time, joining rates, pairing labels and targets."""
