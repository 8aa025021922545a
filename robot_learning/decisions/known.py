"""The test for `unknown` that model files of format 1 hold."""

import numpy as np

from robot_learning.decisions.ranking import quantile
from robot_learning.numerics.em import GaussianFamily
from robot_learning.numerics.memory import SampleMemory
from robot_learning.saving.state import Saved

ROWS_PER_CLASS = 400
LEAST_ROWS = 20


class KnownClasses(Saved):
    """A diagonal Gaussian around each class in the sample memory."""

    saved = ('fitted_at', 'groups', 'ranked', 'origin', 'gain', 'gaussians')

    def __init__(self, memory: SampleMemory, label: int) -> None:
        self.fitted_at, self.groups = memory.arrivals, len(memory.groups)
        slots: dict[str, list[int]] = {}
        for labels, group in memory.groups.items():
            if labels[label] is not None and group.slots:
                slots.setdefault(labels[label], []).extend(group.slots)
        classes = [memory.rows[own[:: 1 + len(own) // ROWS_PER_CLASS]] for own in slots.values()]
        self.ranked: list[float] = []
        if sum(map(len, classes)) < LEAST_ROWS:
            return
        family = GaussianFamily(memory.rows.shape[1], full=False)
        parts = family.empty(len(classes))
        origin = classes[0][0]
        spread = np.vstack(classes).std(axis=0)
        self.origin, self.gain = (
            origin.copy(),
            1 / np.where(spread > 1e-14 * abs(origin), spread, 1),
        )
        for part, rows in zip(parts, classes):
            part.add((rows - origin) * self.gain)
        self.gaussians = family.densities(parts)
        distances = [self._distances(rows)[:, number] for number, rows in enumerate(classes)]
        self.ranked = np.sort(np.concatenate(distances)).tolist()

    def _distances(self, x: np.ndarray) -> np.ndarray:
        return self.gaussians.log_peaks - self.gaussians.log_joint((x - self.origin) * self.gain)

    def outdated(self, memory: SampleMemory) -> bool:
        grown = memory.arrivals - self.fitted_at
        return len(memory.groups) != self.groups or grown > min(self.fitted_at / 20, 256)

    def is_unknown(self, row: np.ndarray, share: float) -> bool:
        return bool(self.ranked) and self._distances(row).min() > quantile(self.ranked, share)
