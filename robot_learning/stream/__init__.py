"""From messages to rows: selectors, joining rates, pairing labels."""
