"""How far a row lies from all that was taught, against how far the held-out rows lay."""

import numpy as np

from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.numerics.sampling import spread_over
from robot_learning.saving.state import Saved, fields

LANDMARKS, MOST_MEASURED = 256, 1000
# This share of the held-out rows lies within reach, as does one deviation in one column.
WITHIN_REACH, LEAST_REACH = 0.99, 1.0


class Familiarity(Saved):
    """Experts are calibrated on held-out rows, which says nothing of rows that lie further out.

    `reaches` are squared distances from `landmarks`, which are some of the standardised rows.
    """

    saved = fields('landmarks', 'reaches')

    def __init__(self, data: FoldedData, whole: np.ndarray) -> None:
        """`whole` are the data's rows, with the columns that no expert reads."""
        groups, weights = data.targets.argmax(axis=1), np.sqrt(data.weights)
        chosen = spread_over(weights, LANDMARKS)
        asked = data.checked[spread_over(weights[data.checked], MOST_MEASURED)]
        self.landmarks = whole[chosen]
        self.reset_caches()
        rows = whole[asked]
        distances = self._distances(rows, rows @ self.landmarks.T)
        distances[data.folds[asked, None] == data.folds[chosen]] = np.inf
        nearest = distances.min(axis=1).clip(LEAST_REACH, 1e30)
        self.reaches = np.full(len(chosen), np.quantile(nearest, WITHIN_REACH))
        # A rare class, such as a jolt, may scatter far more widely than the others.
        for group in np.unique(groups[asked]):
            own = np.quantile(nearest[groups[asked] == group], WITHIN_REACH)
            self.reaches[(groups[chosen] == group) & (self.reaches < own)] = own

    def reset_caches(self) -> None:
        self._lengths = np.square(self.landmarks).sum(axis=1)

    def _distances(self, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.square(rows).sum(axis=1, keepdims=True) + self._lengths - 2 * products

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, 1): the share of each squared distance that taught scatter accounts for."""
        # One product of matrices would round differently from a product for each row.
        distances = self._distances(rows, (rows[:, None] @ self.landmarks.T)[:, 0])
        return 1 / np.maximum((distances / self.reaches).min(axis=1, keepdims=True), 1.0)
