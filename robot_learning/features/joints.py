"""Moved to `numerics.joints`."""

from robot_learning.numerics.joints import find_joints

__all__ = ['find_joints']
