"""Planar vectors as a length and a direction."""

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.features.base import StackingStage


class Polar(StackingStage):
    """Replace each neighbouring pair of columns, x then y, by its radius and angle.

    >>> stage = Polar(['x', 'y'])
    >>> stage.outputs, stage.transform(np.array([2.0, 0.0]))
    (['x+y:radius', 'x+y:angle'], array([2., 0.]))
    """

    def setup(self) -> None:
        if len(self.inputs) % 2:
            raise RobotLearningError(
                f'polar takes columns in pairs, and {self.inputs[-1]!r} has no partner. '
                "Choose the pairs with `columns`, such as ['*.x', '*.y']."
            )
        pairs = list(zip(self.inputs[::2], self.inputs[1::2]))
        self.outputs = [f'{x}+{y}:{part}' for part in ('radius', 'angle') for x, y in pairs]

    def transform(self, x: np.ndarray) -> np.ndarray:
        along, across = x[..., ::2], x[..., 1::2]
        return np.concatenate((np.hypot(along, across), np.arctan2(across, along)), -1)
