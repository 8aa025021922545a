"""Keeping a model file, and the history of its versions."""
