"""Pictures become rows of numbers, ahead of all else. Only that needs the `camera` extra."""
