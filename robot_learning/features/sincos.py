"""Angles as points on a circle."""

import numpy as np

from robot_learning.features.base import StackingStage


class SinCos(StackingStage):
    """Replace each angle, in radians, by its sine and cosine.

    >>> stage = SinCos(['elbow'])
    >>> stage.outputs, stage.transform(np.zeros(1))
    (['elbow:sin', 'elbow:cos'], array([0., 1.]))
    """

    def setup(self) -> None:
        self.outputs = [f'{name}:{part}' for part in ('sin', 'cos') for name in self.inputs]

    def transform(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate((np.sin(x), np.cos(x)), -1)
