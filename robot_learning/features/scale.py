"""Bring every column to a common size."""

import numpy as np

from robot_learning.features.base import LearningStage, StackingStage
from robot_learning.saving.state import GAPS, fields
from robot_learning.settings import Choice, Flag


class Scale(LearningStage, StackingStage):
    """Subtract each column's centre and divide by its spread.

    >>> scale = Scale(['x'])
    >>> scale.observe(np.array([[1.0], [5.0]]))
    >>> scale.settle(), scale.transform(np.array([7.0]))
    (True, array([2.]))
    """

    method = Choice(
        'deviation',
        'Scale to mean 0 and deviation 1, or the range seen to about 0..1.',
        options=('deviation', 'range'),
    )
    center = Flag(True, 'False only divides, so that non-negative values stay so (for `nmf`).')
    standardises = True
    saved_fit = fields('origin', 'gain')
    saved = fields(low=GAPS, high=GAPS)

    def setup(self) -> None:
        super().setup()
        self.outputs = list(self.inputs)
        self.origin = np.zeros(len(self.inputs))
        self.gain = np.ones(len(self.inputs))

    @property
    def warmup(self) -> int:
        return 1

    def start(self) -> None:
        self.low = np.full(len(self.inputs), np.inf)
        self.high = -self.low

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        self.low = np.minimum(self.low, rows.min(axis=0))
        self.high = np.maximum(self.high, rows.max(axis=0))

    def merge(self, other: 'Scale') -> None:
        self.seen.merge(other.seen)
        self.gather(np.array([other.low, other.high]), None, 1.0)
        self.rows += other.rows

    def stale(self) -> bool:
        if self.method == 'range' and ((self.high - self.low) * self.gain > 1.25).any():
            return True
        return super().stale()

    def refine(self) -> bool:
        span = self.high - self.low
        if self.method == 'range':
            origin, spread = self.low, span
        else:
            # With forgetting, a channel that falls still would otherwise get an endless gain.
            origin, spread = self.seen.mean, np.maximum(self.seen.deviation, 1e-4 * span)
        self.origin = origin.copy() if self.center else np.zeros_like(origin)
        # A dead channel keeps a finite gain, so that any change of scale can be undone exactly.
        alive = spread > 1e-14 * np.abs(origin) + 1e-60
        self.gain = 1 / np.where(alive, spread, np.maximum(np.abs(origin), 1.0))
        return True

    def transform(self, x: np.ndarray) -> np.ndarray:
        return (x - self.origin) * self.gain

    def change_to(self, new: 'Scale') -> tuple[np.ndarray, np.ndarray]:
        """Return (gain, offset) such that `new.apply(x) == gain * self.apply(x) + offset`."""
        passed = (0, len(self.passed))
        gain = np.pad(new.gain / self.gain, passed, constant_values=1.0)
        return gain, np.pad((self.origin - new.origin) * new.gain, passed)
