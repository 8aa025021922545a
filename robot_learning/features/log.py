"""A logarithm that is safe at zero and below."""

import numpy as np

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
