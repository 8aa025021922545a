"""The Adam optimiser."""

import numpy as np

from robot_learning.saving.state import Saved, fields


class Adam(Saved):
    """Steps of about equal size in every weight, whatever the size of its gradient."""

    saved = fields('momentum', 'power', 'steps')

    def __init__(self, size: int) -> None:
        self.momentum, self.power = np.zeros(size), np.zeros(size)
        self.steps = 0

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        self.steps += 1
        self.momentum += 0.1 * (gradient - self.momentum)
        self.power += 0.005 * (gradient * gradient - self.power)
        unbias = (1 - 0.995**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        return unbias * self.momentum / (np.sqrt(self.power) + 1e-8)
