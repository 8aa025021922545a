"""Learned objects as plain data, and the model file that holds them."""
