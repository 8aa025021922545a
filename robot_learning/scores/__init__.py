"""Scores of a model at work, and the drift in them."""
