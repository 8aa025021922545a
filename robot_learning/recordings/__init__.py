"""Bags and tables in, predictions out."""

from robot_learning.recordings.opening import Recording, open_recording

__all__ = ['Recording', 'open_recording']
