"""The `learner` node."""

from robot_learning.nodes.learner.node import main

__all__ = ['main']
