"""What is learned, and what is held back."""

from robot_learning.pipeline.intake.intake import Intake

__all__ = ['Intake']
