"""The length of each vector, which does not depend on how the sensor is turned."""

import re
from collections.abc import Sequence

import numpy as np

from robot_learning.features.base import StackingStage

# Where a name may give its axis: `accel.x`, `AccX (g)` or `x_accel`; `fx`; `gyroscope[0]`.
_AXES = (
    re.compile(r'(?<![A-Za-z])[xyzw](?![A-Za-z])|(?<![A-Z])[XYZW](?![a-z])'),
    re.compile(r'(?i)[xyzw](?![a-z])'),
    re.compile(r'(?<=\[)\d+(?=\]$)'),
)


def find_vectors(columns: Sequence[str]) -> list[list[int]]:
    """Return the numbers of the two or three columns of each vector. A quaternion is none.

    >>> find_vectors(['ax', 'ay', 'az', 'max', 'w[0]', 'w[1]', 'w[2]', 'q.x', 'q.y', 'q.w'])
    [[0, 1, 2], [4, 5, 6]]
    """
    vectors: list[list[int]] = []
    for pattern in _AXES:
        taken = {number for vector in vectors for number in vector}
        found: dict[tuple[str, str], dict[str, int]] = {}
        for number, name in enumerate(columns):
            for axis in () if number in taken else list(pattern.finditer(name))[-1:]:
                rest = name[: axis.start()], name[axis.end() :]
                found.setdefault(rest, {})[axis[0].lower()] = number
        for axes in found.values():
            if axes.keys() == set('012') or (len(axes) > 1 and axes.keys() <= set('xyz')):
                vectors.append([axes[axis] for axis in sorted(axes)])
    return sorted(vectors)


class Magnitude(StackingStage):
    """Keep the columns and append the length of each vector among them.

    >>> stage = Magnitude(['force.x', 'force.y', 'speed'])
    >>> stage.outputs[-1], stage.transform(np.array([3.0, 4.0, 1.0]))
    ('force.x:magnitude', array([3., 4., 1., 5.]))
    """

    def setup(self) -> None:
        self.reset_caches()
        lengths = [f'{self.inputs[vector[0]]}:magnitude' for vector in self._vectors]
        self.outputs = [*self.inputs, *lengths]

    def reset_caches(self) -> None:
        self._vectors = find_vectors(self.inputs) or [list(range(len(self.inputs)))]

    def transform(self, x: np.ndarray) -> np.ndarray:
        lengths = [np.hypot.reduce(x[..., own], -1, keepdims=True) for own in self._vectors]
        return np.concatenate((x, np.abs(np.concatenate(lengths, -1))), -1)
