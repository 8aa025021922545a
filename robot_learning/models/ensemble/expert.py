"""What every expert answers to."""

from typing import ClassVar

import numpy as np

from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.saving.state import Saved


class Expert(Saved):
    """A learner that is fitted to a lesson in small steps.

    When `done`, `held_out` has its answers for the checked rows. An answer is a number for each
    target, or a score for each class on the scale of a log probability.
    """

    name: ClassVar[str]
    saved: tuple[str, ...] = ('classifies', 'done', 'held_out')

    def __init__(self, lesson: Lesson) -> None:
        self.classifies, self.done = lesson.classifies, False
        self.held_out: np.ndarray = np.zeros((len(lesson.checked), lesson.targets.shape[1]))

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        """Do a little work; return about how many milliseconds such work takes on a modest core."""
        raise NotImplementedError

    def answer(self, row: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def tempered(log_densities: np.ndarray) -> np.ndarray:
    """Return class scores with heavy tails, since Gaussian ones are far too sure."""
    return -2 * np.log1p((log_densities.max(axis=-1, keepdims=True) - log_densities) / 4)
