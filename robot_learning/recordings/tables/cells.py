"""Moved to robot_learning.cells."""

from robot_learning.cells import *  # noqa: F403
