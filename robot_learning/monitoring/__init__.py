"""Watching a model at work: scores, novelty, alarms, drift and the unknown."""
