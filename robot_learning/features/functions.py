"""Fixed functions of a column or a pair: logarithms, sines and polar coordinates."""

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.features.base import StackingStage
from robot_learning.settings import Number


class Log(StackingStage):
    """Compress each column: log(x / scale) well above `scale`, a line through zero, mirrored below.

    >>> Log(['range'], scale=1).transform(np.array([[-1000.0], [0.0], [1000.0]])).ravel().round(3)
    array([-6.908,  0.   ,  6.908])
    """

    scale = Number(
        0.01, 'Size below which values are compressed no further, in their own units.', low=1e-30
    )

    def setup(self) -> None:
        self.outputs = [f'{name}:log' for name in self.inputs]

    def transform(self, x: np.ndarray) -> np.ndarray:
        # asinh(u / 2) = log(u) + O(1 / u^2), which closes in much faster than log(1 + u).
        return np.arcsinh(x * (0.5 / self.scale))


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
