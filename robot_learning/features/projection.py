"""Stages whose output is a linear function of the centred row."""

import numpy as np

from robot_learning import limits
from robot_learning.features.base import StackingStage
from robot_learning.features.drafting import DraftingStage
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import fields
from robot_learning.settings import Integer


class ProjectionStage(DraftingStage, StackingStage):
    """Keeps a running covariance, and projects on `axes`, of shape (inputs, outputs)."""

    components = Integer(
        8, 'Axes to keep; at most one per input.', low=1, high=limits.COVARIANCE_COLUMNS
    )
    saved_fit = fields('centre', 'axes')
    saved = fields(moments=Moments)

    @property
    def needs_sample(self) -> bool:
        return False

    @property
    def count(self) -> int:
        return min(self.components, len(self.inputs))

    @property
    def warmup(self) -> int:
        return max(2 * self.count, 8)

    def setup(self) -> None:
        self.centre = np.zeros(len(self.inputs))
        self.axes = np.zeros((len(self.inputs), self.count))
        super().setup()

    def start(self) -> None:
        super().start()
        self.moments = Moments(len(self.inputs), full=True)

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        super().gather(rows, weights, retention)
        self.moments.fade(retention)
        self.moments.add(rows, weights)

    def transform(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre) @ self.axes
