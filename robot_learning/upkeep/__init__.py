"""A running learner's model file, and undoing."""
