"""Stages, models and decisions, run as one."""

from robot_learning.pipeline.pipeline import Pipeline

__all__ = ['Pipeline']
