"""The nearest obstacle in each part of a scan."""

import re
from collections import defaultdict

import numpy as np

from robot_learning import limits
from robot_learning.features.base import StackingStage
from robot_learning.settings import Integer


def _arrays(names: list[str]) -> list[tuple[str, list[int]]]:
    """Group the columns that differ only by a trailing index; give each stem and its positions."""
    groups = defaultdict(list)
    for position, name in enumerate(names):
        if found := re.fullmatch(r'(.*?)(?:\[(\d+)\]|(\d+))', name):
            stem, bracketed, bare = found.groups()
            groups[stem, bare is None].append((int(bracketed or bare), position))
    return [(stem, [at for _, at in sorted(beams)]) for (stem, _), beams in groups.items()]


class Sectors(StackingStage):
    """Reduce each array to the minima of `count` equal parts, ignoring missing beams.

    Arrays of at most `count` values, and all other columns, pass through.

    >>> stage = Sectors(['S1', 'S2', 'S3', 'S4', 'speed'], count=2)
    >>> stage.outputs, stage.transform(np.array([3.0, 2.0, np.nan, 5.0, 1.0]))
    (['S:sector0', 'S:sector1', 'speed'], array([2., 5., 1.]))
    """

    count = Integer(16, 'Sectors that each array is divided into.', low=1, high=limits.COLUMNS)

    def setup(self) -> None:
        self.outputs = [name for name, _ in self._parts()]

    def _parts(self) -> list[tuple[str, list[int]]]:
        """Return each output's name and the inputs that it is the minimum of."""
        parts = {at: [(name, [at])] for at, name in enumerate(self.inputs)}
        for stem, beams in _arrays(self.inputs):
            if len(beams) > self.count:
                edges = np.arange(self.count + 1) * len(beams) // self.count
                parts.update({at: [] for at in beams})
                parts[min(beams)] = [
                    (f'{stem}:sector{sector}', beams[edges[sector] : edges[sector + 1]])
                    for sector in range(self.count)
                ]
        return [part for placed in parts.values() for part in placed]

    def reset_caches(self) -> None:
        members = [beams for _, beams in self._parts()]
        self._order = np.concatenate(members)
        self._starts = np.cumsum([0] + [len(beams) for beams in members[:-1]])

    def transform(self, x: np.ndarray) -> np.ndarray:
        return np.fmin.reduceat(x[..., self._order], self._starts, axis=-1)
