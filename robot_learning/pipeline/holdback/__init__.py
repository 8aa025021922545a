"""Contradictions are held back."""

from robot_learning.pipeline.holdback.holdback import Holdback

__all__ = ['Holdback']
